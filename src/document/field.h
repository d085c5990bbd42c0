#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "document/cell.h"
#include "document/path_map.h"

namespace jobgate {

class Tree;

// The field of the user's own document that a value came from.
struct Origin {
  Path path;
  std::string note;  // Set if the value is really elsewhere: "in runtime torch, at spec.template...".
};

// A place in a Tree, whether or not a value is there. A missing, null or mistyped value reads as empty, and
// only an open Budget makes anything throw. A Field is cheap, and works out its path only when asked. It must not
// outlive its Tree.
class Field {
 public:
  template <bool kMembers>
  class Children;

  // A Field that is "nowhere" is in no document: it stands for a field that a kind lacks, or an object that is not
  // known.
  Field() = default;

  // A view passed as key must outlive the result, as literals and the document's own strings do.
  [[gnu::always_inline]] Field operator[](std::string_view key) const { return Child(key, Cell::BitOf(key)); }
  [[gnu::always_inline]] Field operator[](const char* key) const { return (*this)[std::string_view(key)]; }
  Field operator[](const std::string& key) const;
  // Past the end of a list, it returns a missing Field with the list's path.
  Field item(size_t index) const;
  // Follows `path` from here.
  Field at(const Path& path) const;
  // Returns the first item of a list whose `key` is the string `value`, or else what item() does past the end.
  Field find(std::string_view key, std::string_view value) const;

  // for (Field item : list.items()), for (auto [key, value] : map.members()). Members skips null values.
  Children<false> items() const;
  Children<true> members() const;

  bool nowhere() const { return tree_ == nullptr; }
  // A null counts as absent, as it does for Kubernetes.
  bool exists() const { return !cell_->is_null(); }
  explicit operator bool() const { return exists(); }
  // Says whether the key is written with no value.
  bool is_null() const { return cell_->type() == Cell::Type::kNull; }
  bool is_object() const { return cell_->is_object(); }
  bool is_array() const { return cell_->is_array(); }
  bool is_string() const { return cell_->is_string(); }
  bool is_number() const { return cell_->is_number(); }
  bool is_true() const { return boolean() == true; }
  // Says whether the map has that key, with or without a value.
  bool contains(std::string_view key) const { return cell_->Find(key) != nullptr; }
  // Counts the items of a list or the members of a map. Any other value has none.
  size_t size() const { return cell_->size(); }

  std::string_view text() const { return cell_->text(); }
  std::optional<int64_t> integer() const {
    if (cell_->type() == Cell::Type::kInteger) return cell_->integer();
    if (cell_->is_fraction()) return WholeFraction();
    return std::nullopt;
  }
  std::optional<bool> boolean() const {
    return cell_->is_boolean() ? std::optional(cell_->integer() != 0) : std::nullopt;
  }
  // Returns the value without its place, or kMissingCell if there is none. Its address tells one value from another.
  const Cell& cell() const { return *cell_; }
  // Returns a copy that can be changed. It is null if the field is missing.
  Json ToJson() const { return cell_->ToJson(); }
  std::string Dump() const { return DumpJson(*cell_); }
  // Compares the values, wherever they are.
  bool operator==(const Field& other) const { return *cell_ == *other.cell_; }

  // Returns the path within this Field's own tree.
  Path path() const;
  // Returns where a finding about this Field points. That differs from path() only in a derived tree.
  Origin origin() const;

 private:
  friend class Tree;

  static constexpr size_t kHeldKeys = 4;

  std::string_view MissingKey(size_t index) const {
    return {missing_keys_[index], static_cast<uint8_t>(missing_key_sizes_ >> (8 * index))};
  }
  Field(const Tree* tree, const Cell* cell) : tree_(tree), cell_(cell), above_(cell) {}
  Field(const Field& parent, std::string_view key);
  // `bit` is the key's, which the compiler works out for a literal.
  Field Child(std::string_view key, uint32_t bit) const;
  std::optional<int64_t> WholeFraction() const;
  // Returns the missing child `key`, with all the missing keys handed to the tree.
  Field SpillMissingKeys(std::string_view key) const;

  const Tree* tree_ = nullptr;
  const Cell* cell_ = &kMissingCell;
  // The nearest cell at or above this place that the tree knows, and the keys that lead from there to here.
  const Cell* above_ = nullptr;
  std::array<const char*, kHeldKeys> missing_keys_{};
  uint32_t missing_key_sizes_ = 0;  // A byte for each.
  uint32_t missing_count_ = 0;
};

template <bool kMembers>
class Field::Children {
 public:
  struct Member {
    std::string_view key;
    Field value;
  };

  Children() = default;
  Children(const Tree* tree, std::span<const Cell> cells) : tree_(tree), at_(cells.data()), last_(at_ + cells.size()) {
    SkipNulls();
  }

  Children begin() const { return *this; }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return at_ == last_; }
  Children& operator++() {
    ++at_;
    SkipNulls();
    return *this;
  }
  auto operator*() const {
    if constexpr (kMembers) {  // NOLINT(bugprone-branch-clone): their types differ.
      return Member{at_->key(), Field(tree_, at_)};
    } else {
      return Field(tree_, at_);
    }
  }

 private:
  void SkipNulls() {
    if constexpr (kMembers) {
      while (at_ != last_ && at_->is_null()) ++at_;
    }
  }

  const Tree* tree_ = nullptr;
  const Cell* at_ = nullptr;
  const Cell* last_ = nullptr;
};

// Says where the values of a document that jobgate built, such as a TrainJob merged with its runtime, came from.
struct Derivation {
  struct Source {
    Path path;
    bool same_shape = true;  // What lies below the derived field lies below `path` too.
    Field field;             // Unless it is nowhere, its path is worked out when needed, and stands for `path`.
  };
  // They are kept by path in the derived document, and the longest matching prefix wins.
  PathMap<Source> sources;
  // Any other finding points at the user's field `fallback`. A name, if given, is the real source's: "runtime torch".
  Path fallback;
  std::string fallback_name;
};

// Hands out Fields over a document. Threads must not share it, so make one for each review.
class Tree {
 public:
  // Borrows `root`.
  explicit Tree(const Cell& root) : root_(&root) {}
  explicit Tree(Document document) : owned_(std::move(document)), root_(owned_.get()) {}
  // Takes time in proportion to all of `root`, and borrows its text. The cells are the Tree's own.
  explicit Tree(const Json& root);
  explicit Tree(Json&& root) = delete;
  // These two own a derived document.
  Tree(Document derived, Derivation derivation);
  Tree(const Json& derived, Derivation derivation) : Tree(MakeDocument(derived), std::move(derivation)) {}
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  Field root() const { return {this, root_}; }

 private:
  friend class Field;

  // Adds the steps that lead to `cell`, from the last to the first.
  void AddStepsUpFrom(const Cell* cell, std::vector<Path::Step>& steps) const;
  void IndexParents(const Cell& parent) const;
  const Cell* AddMissingCell(const Cell* above, std::string_view key) const;
  Origin OriginOf(Path path) const;

  Document owned_;
  const Cell* root_;
  std::unique_ptr<const Derivation> derivation_;
  mutable std::vector<const Cell*> parents_;  // In the order of their children's addresses. Made for the first path.
  mutable std::set<std::string, std::less<>> kept_keys_;
  mutable std::forward_list<Cell> missing_cells_;  // Each points at the cell above it.
};

inline Field::Children<false> Field::items() const {
  if (!is_array()) return {};
  return {tree_, cell_->children()};
}

inline Field::Children<true> Field::members() const {
  if (!is_object()) return {};
  return {tree_, cell_->children()};
}

// Writes a value for a message: a quoted string, a number, "a list", "a map" or "nothing".
std::string Show(const Field& value);
// Returns the items of a list of strings.
std::vector<std::string> ReadStrings(const Field& list);

}  // namespace jobgate
