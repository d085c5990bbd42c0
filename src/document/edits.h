#pragma once

#include <string_view>

#include "document/builder.h"
#include "document/path.h"

namespace jobgate {

// Changes to a document, which itself stays as it is. Only the maps and lists on the way to a change are copied, and
// the result shares all else. Missing maps on the way to a path are made; a change whose way is blocked by a value of
// another type is left out, since the schema check reports that value.
class Edits {
 public:
  // Borrows `original`, and so does the result.
  explicit Edits(const Cell& original) : original_(&original), root_(original) {}
  // The result keeps `original` alive.
  explicit Edits(Document original) : Edits(*original) { held_ = std::move(original); }
  Edits(const Edits&) = delete;
  Edits& operator=(const Edits&) = delete;

  // A value is a Json or a Cell, and is copied.
  class Value {
   public:
    // NOLINTBEGIN(google-explicit-constructor)
    Value(const Cell& cell) : cell_(&cell) {}
    Value(const Json& json) : json_(&json) {}
    Value(Json::initializer_list_t parts) : made_(parts) {}
    template <std::convertible_to<Json> Source>
    requires(!std::same_as<Source, Json>) Value(const Source& source) : made_(source) {}
    // NOLINTEND(google-explicit-constructor)

   private:
    friend class Edits;
    const Cell* cell_ = nullptr;
    const Json* json_ = nullptr;
    Json made_;
  };

  // Sets the value only where there is none yet.
  void Default(const Path& path, const Value& value);
  // Appends to a list, which is made if missing, unless an item has the same `key` as `item`.
  void DefaultItem(const Path& list, std::string_view key, const Value& item);
  void Set(const Path& path, const Value& value);
  // `index` is clamped to the list's end.
  void Insert(const Path& list, size_t index, const Value& item);
  void Remove(const Path& path);
  // These two replace a value that blocks their way, and charge no Budget. The caller bounds what it copies.
  void Impose(const Path& path, const Value& value);
  // Returns the index of the item.
  size_t ImposeItem(const Path& list, const Value& item);

  // Returns the value at `path` with the changes so far, or null if there is none. It is valid until the next change.
  const Cell* Find(const Path& path) const;
  bool changed() const { return root_ != *original_; }
  // Returns the document with the changes so far. Later changes leave it as it is.
  Document result();

 private:
  // What a change does at a value of another type that stands in its way.
  enum class Way { kYield, kImpose };

  // Copies the value into the result's memory.
  Cell Keep(const Value& value);
  void InsertKept(const Path& list, size_t index, const Cell& kept);
  // Returns the cell at the end of `steps`, made if need be, which can then be changed. It is null if the way is
  // blocked.
  Cell* Reach(std::span<const Path::Step> steps, Way way);
  void AddChild(Cell& parent, size_t index, const Cell& child);
  // Makes the children of a map or a list this object's own, so that they can be changed.
  std::span<Cell> Open(Cell& parent);
  static void Close(Cell& parent);
  static void Assign(Cell& slot, Cell value);

  const Cell* original_;
  Document held_;
  Cell root_;
  DocumentBuilder builder_;
};

// The functions below keep a record of which fields defaults added, so that they can be put back when an update drops
// them. It is a tree of maps that mirrors the object. A list is a map too, from each item's identity (its name, or else
// its position), so that it still fits when items have moved. A leaf, 1, stands for the whole value there.

// Returns what `after` has and `before` lacks, which is an empty map if that is nothing.
Document ListAdditions(const Cell& before, const Cell& after);

// Takes each of `additions` out of `object`, and any map or list that held nothing else.
// With `expected`, only those whose value is the same there.
void RemoveAdditions(const Cell& additions, const Cell* expected, Edits& object);

// Copies each of `additions` from `old` into `object`, unless it has a value there or the list item is gone.
// With `expected`, only those whose value in `old` is the same as in `expected`.
void RestoreAdditions(const Cell& additions, const Cell& old, const Cell* expected, Edits& object);

}  // namespace jobgate
