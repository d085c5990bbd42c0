#pragma once

#include <array>
#include <string_view>

#include "base/keyed_hash.h"
#include "base/text.h"

namespace jobgate::pod {

// A set of borrowed strings that allocates nothing until it outgrows an ordinary pod.
class NameSet {
 public:
  // Returns false if it was there already.
  bool Insert(std::string_view name) {
    if (Contains(first_few(), name)) return false;
    if (count_ == first_.size()) return rest_.insert(name).second;
    first_[count_++] = name;
    return true;
  }

  bool Has(std::string_view name) const { return Contains(first_few(), name) || rest_.contains(name); }

  bool empty() const { return count_ == 0; }
  // Returns as many names as are worth suggesting.
  Words first_few() const { return {first_.data(), count_}; }

 private:
  std::array<std::string_view, 16> first_;
  size_t count_ = 0;
  TextSet<std::string_view> rest_;
};

}  // namespace jobgate::pod
