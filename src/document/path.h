#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace jobgate {

// Where a field is in a document: a sequence of keys and list indexes.
class Path {
 public:
  using Step = std::variant<std::string, size_t>;

  Path() = default;
  Path(std::initializer_list<Step> steps) : steps_(steps) {}
  explicit Path(std::vector<Step> steps) : steps_(std::move(steps)) {}

  Path operator/(std::string_view key) const;
  Path operator/(size_t index) const;
  Path operator/(const Path& rest) const;

  const std::vector<Step>& steps() const { return steps_; }
  bool empty() const { return steps_.empty(); }
  Path parent() const;
  // True for the path itself too.
  bool StartsWith(const Path& prefix) const;

  // As users read it: spec.tasks[0].limits["nvidia.com/gpu"]. Holds no control character.
  std::string str() const;

  bool operator==(const Path& other) const { return steps_ == other.steps_; }
  bool operator<(const Path& other) const { return steps_ < other.steps_; }

 private:
  std::vector<Step> steps_;
};

}  // namespace jobgate
