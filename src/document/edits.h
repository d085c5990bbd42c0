#pragma once

#include <optional>
#include <string_view>

#include "base/json.h"
#include "document/path.h"

namespace jobgate {

// Changes to an object, made on a copy that is taken at the first one. Missing maps on the way to a path are made; a
// change whose way is blocked by a value of another type is left out, since the schema check reports that value.
class Edits {
 public:
  // Borrows `original`.
  explicit Edits(const Json& original) : original_(&original) {}

  // Sets the value only where there is none yet.
  void Default(const Path& path, Json value);
  // Appends to a list, which is made if missing, unless an item has the same `key` as `item`.
  void DefaultItem(const Path& list, std::string_view key, Json item);
  void Set(const Path& path, Json value);
  // `index` is clamped to the list's end.
  void Insert(const Path& list, size_t index, Json item);
  void Remove(const Path& path);

  // The value at `path` with the changes so far; null if there is none. Valid until the next change.
  const Json* Find(const Path& path) const;
  const Json& result() const { return edited_ ? *edited_ : *original_; }
  bool changed() const { return edited_ && *edited_ != *original_; }
  // Ends the editing.
  Json TakeResult() { return edited_ ? std::move(*edited_) : Json(*original_); }

 private:
  Json* Reach(const Path& path);

  const Json* original_;
  std::optional<Json> edited_;
};

// Returns the RFC 6902 operations that turn `from` into `to`. Unlike Json::diff it takes linear time, and sees an item
// that was put into or taken out of a list as one operation.
Json MakePatch(const Json& from, const Json& to);

// A record of which fields defaults added, so that they can be put back when an update drops them.
// It is a tree of maps that mirrors the object. A list is a map too, from each item's identity (its name, or else its
// position), so that it still fits when items have moved. A leaf, 1, stands for the whole value there.

// What `after` has and `before` lacks. An empty map if that is nothing.
Json ListAdditions(const Json& before, const Json& after);

// Takes each of `additions` out of `object`, and any map or list that held nothing else.
// With `expected`, only those whose value is the same there.
void RemoveAdditions(const Json& additions, const Json* expected, Json& object);

// Copies each of `additions` from `old` into `object`, unless it has a value there or the list item is gone.
// With `expected`, only those whose value in `old` is the same as in `expected`.
void RestoreAdditions(const Json& additions, const Json& old, const Json* expected, Json& object);

}  // namespace jobgate
