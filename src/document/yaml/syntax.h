#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "document/path.h"

namespace jobgate {

// How unquoted scalars are read.
enum class Dialect {
  kKubectl,  // `y` is true, 1e3 and 2.0 are integers, 22:22 is a string.
  kPyYaml,   // `y` and 1e3 are strings, 2.0 is a float, 22:22 is 1342.
};

// Returns what an unquoted scalar means, or nothing if it is a string. The result may be infinite or not a number,
// which JSON cannot hold.
std::optional<Json> ResolveScalar(std::string_view text, Dialect dialect);

// A stretch of one line. Lines and columns count characters from 1; line 0 means unknown.
struct Position {
  int line = 0;
  int column = 0;
  int width = 1;
};

// One key or value of a YAML document, as it was written.
struct YamlNode {
  enum class Type : uint8_t { kScalar, kMap, kList, kAlias };

  Type type = Type::kScalar;
  char quote = 0;       // A scalar has ", ', | for a block of either kind, or 0.
  bool flow = false;    // It is written in brackets, or inside them.
  bool shared = false;  // An alias refers to it.
  Position position;    // That of a map or a list is its first character.
  size_t begin = 0;     // The offset in the text of its first byte, which may be that of its anchor or its tag.
  size_t end = 0;       // A block map or list ends where its last value does.
  std::string anchor;   // An alias has the name that it refers to.
  std::string tag;
  std::string text;                  // A scalar's value.
  std::vector<YamlNode> children;    // A map has keys and values by turns.
  const YamlNode* target = nullptr;  // Only an alias has one.

  const YamlNode& Resolved() const { return target != nullptr ? *target : *this; }
  bool is_plain() const { return type == Type::kScalar && quote == 0 && tag.empty(); }
};

// How and where each value of one document was written. Building the tree costs as much as reading the document, so
// that waits for the first question. Threads must not share one.
class SyntaxTree {
 public:
  SyntaxTree() = default;
  // Borrows `text`, which begins at `start` of its file. Only its first document counts.
  SyntaxTree(std::string_view text, Dialect dialect, Position start = {1, 1})
      : text_(text), dialect_(dialect), start_(start) {}

  // Returns null if the text does not parse, and an empty map if it holds no document.
  const YamlNode* root() const;

  // The rest follow aliases and merges, and are for a document that ReadDocuments has read without an error.

  // Returns where the key or list item at `path` is, or else the nearest one above it.
  Position Locate(const Path& path) const;
  // Returns the unquoted scalar at `path` as it was written, such as 3.10. It is empty for any other value.
  std::string_view Spelling(const Path& path) const;
  // Rules see 3e-4 as 0.0003, and `yes` as true. This puts the author's own spelling of the scalar at `path` back into
  // a `message` that shows it once, and returns whether it did.
  bool ShowAsWritten(const Path& path, std::string& message) const;

 private:
  using Keys = std::map<std::string, const YamlNode*>;  // The value of each key is the YamlNode after it.
  struct Reached {
    const YamlNode* key = nullptr;  // A list item and the root have none.
    const YamlNode* value = nullptr;
    bool is_whole_path = false;
  };

  Reached Reach(const Path& path) const;
  const Keys& KeysOf(const YamlNode& map) const;

  std::string_view text_;
  Dialect dialect_ = Dialect::kKubectl;
  Position start_;
  mutable std::optional<std::shared_ptr<const YamlNode>> root_;
  mutable std::map<const YamlNode*, Keys> keys_;  // It holds the maps that were searched.
};

}  // namespace jobgate
