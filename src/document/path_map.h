#pragma once

#include <initializer_list>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "base/json.h"
#include "document/path.h"

namespace jobgate {

// Holds values by path. Paths share long beginnings, so it is a tree of steps, and compares each step once.
template <typename Value>
class PathMap {
 public:
  struct Prefix {
    const Value* value = nullptr;
    size_t steps = 0;
  };

  PathMap() = default;
  PathMap(std::initializer_list<std::pair<Path, Value>> entries) {
    for (const auto& [path, value] : entries) (*this)[path] = value;
  }

  // Makes the value if there is none. The result is valid until the next call.
  Value& operator[](const Path& path) {
    if (nodes_.empty()) nodes_.emplace_back();
    size_t at = 0;
    for (const Path::Step& step : path.steps()) {
      at = nodes_[at].children.try_emplace(step, nodes_.size()).first->second;
      if (at == nodes_.size()) nodes_.emplace_back();
    }
    std::optional<Value>& value = nodes_[at].value;
    return value ? *value : value.emplace();
  }

  // Erases the value at `path` and all below it.
  void EraseFrom(const Path& path) {
    Walk(path, [&](size_t node, size_t steps) {
      if (steps == path.steps().size()) nodes_[node] = {};
    });
  }

  // Returns the value of the longest beginning of `path` that has one.
  Prefix LongestPrefixOf(const Path& path) const {
    Prefix longest;
    Walk(path, [&](size_t node, size_t steps) {
      if (const std::optional<Value>& value = nodes_[node].value) longest = {&*value, steps};
    });
    return longest;
  }

 private:
  // Most comparisons are of equal keys, which MapKey tells sooner than std::string does.
  struct StepOrder {
    bool operator()(const Path::Step& left, const Path::Step& right) const {
      const auto* one = std::get_if<std::string>(&left);
      const auto* other = std::get_if<std::string>(&right);
      return one != nullptr && other != nullptr ? MapKey::Less(*one, *other) : left < right;
    }
  };

  struct Node {
    std::optional<Value> value;
    std::map<Path::Step, size_t, StepOrder> children;
  };

  // Visits the nodes on the way to `path`, as far as there are any.
  void Walk(const Path& path, const auto& visit) const {
    for (size_t at = 0, steps = 0; at < nodes_.size(); ++steps) {
      visit(at, steps);
      if (steps == path.steps().size()) return;
      const auto child = nodes_[at].children.find(path.steps()[steps]);
      at = child == nodes_[at].children.end() ? nodes_.size() : child->second;
    }
  }

  std::vector<Node> nodes_;
};

}  // namespace jobgate
