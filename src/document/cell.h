#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/json.h"

namespace jobgate {

// One value of an immutable document, with its key if it is a member of a map. The children of a map or a list lie side
// by side, and those of a map are sorted by key. A Cell owns nothing. A value of another type reads as empty.
class Cell {
 public:
  // kUnsigned is only for what is too large for kInteger.
  enum class Type : uint8_t { kMissing, kNull, kBoolean, kInteger, kUnsigned, kFraction, kString, kArray, kObject };

  constexpr Cell() = default;
  constexpr explicit Cell(Type type) : type_(type) {}

  Type type() const { return type_; }
  bool is_null() const { return type() <= Type::kNull; }
  bool is_boolean() const { return type() == Type::kBoolean; }
  bool is_integer() const { return type() == Type::kInteger || type() == Type::kUnsigned; }
  bool is_fraction() const { return type() == Type::kFraction; }
  bool is_number() const { return is_integer() || is_fraction(); }
  bool is_string() const { return type() == Type::kString; }
  bool is_array() const { return type() == Type::kArray; }
  bool is_object() const { return type() == Type::kObject; }
  bool is_structured() const { return type() >= Type::kArray; }

  std::string_view key() const { return {key_, key_size_}; }
  std::string_view text() const { return is_string() ? std::string_view(text_, size_) : std::string_view(); }
  // Returns the value of a kInteger or a kBoolean.
  int64_t integer() const { return integer_; }
  double number() const;
  // Returns the items of a list, or the members of a map, including those that are null.
  std::span<const Cell> children() const {
    return is_structured() ? std::span(children_, size_) : std::span<const Cell>();
  }
  size_t size() const { return is_structured() ? size_ : 0; }
  // Returns null unless this is a map with that key.
  const Cell* Find(std::string_view key) const { return (key_bits_ & BitOf(key)) != 0 ? Search(key) : nullptr; }

  // Returns a copy that can be changed.
  Json ToJson() const;

  // Compares the values, and not their own keys. 2 equals 2.0, and a missing value equals null.
  friend bool operator==(const Cell& left, const Cell& right);

 private:
  friend class DocumentBuilder;
  friend class Edits;
  friend class Field;
  friend class Tree;

  static constexpr uint32_t BitOf(std::string_view key) {
    return uint32_t{1} << (key.empty() ? 0 : (key.size() + size_t{3} * static_cast<unsigned char>(key[0])) % 32);
  }
  const Cell* Search(std::string_view key) const { return size_ <= kFewKeys ? Scan(key) : Bisect(key); }
  // Most maps have a few keys, of different lengths, so a look at each length beats a search.
  static constexpr size_t kFewKeys = 24;
  const Cell* Scan(std::string_view key) const;
  const Cell* Bisect(std::string_view key) const;

  const char* key_ = nullptr;
  union {
    int64_t integer_ = 0;
    double fraction_;
    const char* text_;
    const Cell* children_;  // In a Tree's missing cell, the cell above it.
  };
  uint32_t size_ = 0;
  uint32_t key_size_ = 0;
  // A map has the bit of each of its keys. Most keys that rules ask for are not there, and this tells so at once.
  uint32_t key_bits_ = 0;
  Type type_ = Type::kNull;
  bool open_ = false;  // The children belong to an Edits, which may still change them in place.
};

inline constexpr Cell kMissingCell(Cell::Type::kMissing);

// The root of a document, which keeps all its cells and text alive. Threads may share it.
using Document = std::shared_ptr<const Cell>;

// Returns a Document that keeps nothing alive.
inline Document Borrow(const Cell& root) { return {Document(), &root}; }
// Holds a null, which is not the same as being no Document.
inline Document NullDocument() { return Borrow(kMissingCell); }
Document MakeDocument(const Json& value);
// Throws Failure as ParseJson does.
Document ParseDocument(std::string_view text, size_t max_values = SIZE_MAX);

// Never throws: invalid UTF-8 is replaced.
std::string DumpJson(const Cell& value);
void AppendJson(const Cell& value, std::string& json);

// Counts the maps, lists and scalars, at any depth.
size_t CountValues(const Cell& value);
// Returns what a Budget is charged for holding `value` and working on it.
size_t Footprint(const Cell& value);

}  // namespace jobgate
