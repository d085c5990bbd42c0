#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/keyed_hash.h"
#include "document/edits.h"
#include "document/field.h"

namespace jobgate {

// Lays a user's values over a base document, and remembers which field each came from. A value of the wrong type that
// stands in the way is replaced. List indexes in a path must exist.
class Overlay {
 public:
  // `fallback` and `fallback_name` mean what they do in Derivation.
  Overlay(Document base, Path fallback, std::string fallback_name);

  // These three do nothing if `from` is missing.
  void Replace(const Path& to, const Field& from);
  // Works like a pod's strategic merge patch: maps merge, lists merge by their key if they have one, and the rest
  // replace.
  void Merge(const Path& to, const Field& from);
  // Each item of `from` replaces the item of its name, or is appended.
  void Upsert(const Path& list, const Field& from);

  // Writes a value that is worked out, and not copied from a field.
  void Put(const Path& to, const Edits::Value& value);
  // Findings at or under `to` point at `from`, which need not exist.
  void Attribute(const Path& to, const Field& from);

  // Returns the item of `list` whose `key` is `value`.
  std::optional<Path> Find(const Path& list, std::string_view key, std::string_view value);
  Path Append(const Path& list, std::string_view key, const Edits::Value& item);

  std::shared_ptr<const Tree> Finish() &&;

 private:
  using Index = TextMap<std::string, size_t>;

  Index& IndexOf(const Path& list, std::string_view key);
  Path FindOrAppend(const Path& list, std::string_view key, const Field& item);

  Edits document_;
  Derivation derivation_;
  PathMap<std::optional<Index>> indexes_;  // These keep many merges into one list linear.
};

}  // namespace jobgate
