#include "document/path.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace jobgate {
namespace {

bool IsBareKey(std::string_view key) {
  constexpr size_t kLongest = 100;
  return !key.empty() && key.size() <= kLongest &&
         std::ranges::all_of(key, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; });
}

}  // namespace

Path Path::WithRoomFor(size_t more) const {
  Path copy;
  copy.steps_.reserve(steps_.size() + more + 2);
  copy.steps_ = steps_;
  return copy;
}

Path Path::operator/(std::string_view key) && {
  steps_.emplace_back(std::string(key));
  return std::move(*this);
}

Path Path::operator/(size_t index) && {
  steps_.emplace_back(index);
  return std::move(*this);
}

Path Path::operator/(const Path& rest) && {
  steps_.insert(steps_.end(), rest.steps_.begin(), rest.steps_.end());
  return std::move(*this);
}

Path Path::parent() const {
  Path shorter = *this;
  if (!shorter.empty()) shorter.steps_.pop_back();
  return shorter;
}

bool Path::StartsWith(const Path& prefix) const {
  return prefix.steps_.size() <= steps_.size() &&
         std::equal(prefix.steps_.begin(), prefix.steps_.end(), steps_.begin());
}

std::string Path::str() const {
  std::string text;
  for (const Step& step : steps_) {
    const auto* key = std::get_if<std::string>(&step);
    if (key == nullptr) {
      text += fmt::format("[{}]", std::get<size_t>(step));
    } else if (IsBareKey(*key)) {
      text += (text.empty() ? "" : ".") + *key;
    } else {
      text += "[" + Quote(*key) + "]";
    }
  }
  return text;
}

}  // namespace jobgate
