#pragma once

#include <rapidcheck.h>

#include <string>
#include <vector>

#include "base/json.h"
#include "support/judge.h"

// Random values and random edits, for property tests. Call them inside rc::check.
namespace jobgate::test {

template <typename Value>
Value PickFrom(const std::vector<Value>& values) {
  return values[*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, values.size()))];
}

inline Json AnyValue(int depth = 2) {
  static const std::vector<Json> kScalars = {nullptr,   true,      false, 0,          -1,          65,     2147483648,
                                             INT64_MAX, INT64_MIN, 0.5,   1e300,      "",          "a",    "y",
                                             "0644",    "1e3",     "~",   "<<",       "22:22",     "a: b", " pad ",
                                             "x\ny\n",  "a/b~c",   "#",   "\u00e9\t", "2026-01-02"};
  const int shape = depth == 0 ? 0 : PickFrom<int>({0, 0, 1, 2});
  if (shape == 0) return PickFrom(kScalars);
  Json value = shape == 1 ? Json::array() : Json::object();
  for (int count = PickFrom<int>({0, 1, 2, 4}); count > 0; --count) {
    if (shape == 1) value.push_back(AnyValue(depth - 1));
    if (shape == 2) value[PickFrom<std::string>({"name", "spec", "a/b", "~", "on", "1", ""})] = AnyValue(depth - 1);
  }
  return value;
}

inline void ListPointers(const Json& value, const Json::json_pointer& at, std::vector<Json::json_pointer>& pointers) {
  if (!at.empty()) pointers.push_back(at);
  if (!value.is_structured()) return;
  for (const auto& entry : value.items()) ListPointers(entry.value(), at / entry.key(), pointers);
}

// Every place in an object but its apiVersion and kind.
inline std::vector<Json::json_pointer> PlacesIn(const Json& object) {
  std::vector<Json::json_pointer> pointers;
  ListPointers(object, Json::json_pointer(), pointers);
  std::erase_if(pointers, [](const auto& at) { return at.to_string() == "/kind" || at.to_string() == "/apiVersion"; });
  return pointers;
}

}  // namespace jobgate::test
