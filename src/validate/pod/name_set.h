#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "base/text.h"

namespace jobgate::pod {

// A set of borrowed strings that allocates nothing until it outgrows an ordinary pod.
class NameSet {
 public:
  // False if it was there already.
  bool Insert(std::string_view name) {
    if (Has(name)) return false;
    if (count_ < first_.size()) {
      first_[count_++] = name;
    } else {
      rest_.insert(name);
    }
    return true;
  }

  bool Has(std::string_view name) const {
    const Words few = first_few();
    return std::find(few.begin(), few.end(), name) != few.end() || rest_.contains(name);
  }

  bool empty() const { return count_ == 0; }
  // As many as are worth suggesting.
  Words first_few() const { return {first_.data(), count_}; }

 private:
  std::array<std::string_view, 16> first_;
  size_t count_ = 0;
  std::set<std::string_view> rest_;
};

}  // namespace jobgate::pod
