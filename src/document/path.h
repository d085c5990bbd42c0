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

  // A temporary path is extended in place.
  Path operator/(std::string_view key) const& { return WithRoomFor(1) / key; }
  Path operator/(size_t index) const& { return WithRoomFor(1) / index; }
  Path operator/(const Path& rest) const& { return WithRoomFor(rest.steps_.size()) / rest; }
  Path operator/(std::string_view key) &&;
  Path operator/(size_t index) &&;
  Path operator/(const Path& rest) &&;

  const std::vector<Step>& steps() const { return steps_; }
  bool empty() const { return steps_.empty(); }
  Path parent() const;
  // Returns true for the path itself too.
  bool StartsWith(const Path& prefix) const;

  // Writes it as users read it: spec.tasks[0].limits["nvidia.com/gpu"]. The text holds no control character.
  std::string str() const;

  bool operator==(const Path& other) const { return steps_ == other.steps_; }
  bool operator<(const Path& other) const { return steps_ < other.steps_; }

 private:
  Path WithRoomFor(size_t more) const;

  std::vector<Step> steps_;
};

}  // namespace jobgate
