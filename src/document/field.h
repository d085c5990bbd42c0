#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/json.h"
#include "document/path.h"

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
  Field operator[](std::string_view key) const;
  [[gnu::always_inline]] Field operator[](const char* key) const { return (*this)[std::string_view(key)]; }
  Field operator[](const std::string& key) const;
  // Past the end of a list, a missing Field with the list's path.
  Field item(size_t index) const;
  // Follows `path` from here.
  Field at(const Path& path) const;
  // The first item of a list whose `key` is the string `value`; else as item() past the end.
  Field find(std::string_view key, std::string_view value) const;

  // for (Field item : list.items()), for (auto [key, value] : map.members()). Members skips null values.
  Children<false> items() const;
  Children<true> members() const;

  bool nowhere() const { return tree_ == nullptr; }
  // A null counts as absent, as it does for Kubernetes.
  bool exists() const { return present() && !value_->is_null(); }
  explicit operator bool() const { return exists(); }
  // The key is written, with no value.
  bool is_null() const { return present() && value_->is_null(); }
  bool is_object() const { return present() && value_->is_object(); }
  bool is_array() const { return present() && value_->is_array(); }
  bool is_string() const { return present() && value_->is_string(); }
  bool is_true() const { return boolean() == true; }
  // Items of a list or members of a map; else 0.
  size_t size() const { return present() && value_->is_structured() ? value_->size() : 0; }

  std::string_view text() const { return is_string() ? value_->get_ref<const std::string&>() : std::string_view(); }
  std::optional<int64_t> integer() const;
  std::optional<bool> boolean() const;
  // Null if missing.
  const Json& json() const;

  // Within this Field's own tree.
  Path path() const;
  // Where a finding about this Field points. Differs from path() only in a derived tree.
  Origin origin() const;

 private:
  friend class Tree;

  Field(const Tree* tree, const Json* value) : tree_(tree), value_(value) {}
  bool present() const { return value_ != nullptr && !missing_; }
  Field MissingChild(std::string_view key) const;
  // Hands the missing keys to the tree, to make room for more.
  void SpillMissingKeys();

  const Tree* tree_ = nullptr;
  const Json* value_ = nullptr;  // If missing_, the nearest value above that is there.
  bool missing_ = false;
  uint8_t missing_count_ = 0;
  // The keys that lead from `value_` to here: first the spilled ones, if any, then those that are held in place.
  const std::vector<std::string>* spilled_keys_ = nullptr;
  std::array<std::string_view, 4> missing_keys_;
};

template <bool kMembers>
class Field::Children {
 public:
  struct Member {
    std::string_view key;
    Field value;
  };
  using Position = std::conditional_t<kMembers, Json::object_t::const_iterator, Json::array_t::const_iterator>;

  Children() = default;
  Children(const Tree* tree, Position first, Position last) : tree_(tree), at_(first), last_(last) { SkipNulls(); }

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
      return Member{at_->first, Field(tree_, &at_->second)};
    } else {
      return Field(tree_, &*at_);
    }
  }

 private:
  void SkipNulls() {
    if constexpr (kMembers) {
      while (at_ != last_ && at_->second.is_null()) ++at_;
    }
  }

  const Tree* tree_ = nullptr;
  Position at_{};
  Position last_{};
};

// Says where the values of a document that jobgate built, such as a TrainJob merged with its runtime, came from.
struct Derivation {
  struct Source {
    Path path;
    bool same_shape = true;  // What lies below the derived field lies below `path` too.
  };
  // By path in the derived document; the longest matching prefix wins.
  std::map<Path, Source> sources;
  // For all else: the user's field to point at, and, if not empty, what to call the real source ("runtime torch").
  Path fallback;
  std::string fallback_name;
};

// Hands out Fields over a JSON value. For one thread: make one for each review.
class Tree {
 public:
  // Borrows `root`, which must stay unchanged for the Tree's lifetime.
  explicit Tree(const Json& root) : root_(&root) {}
  explicit Tree(Json&& root) = delete;
  // Owns a derived document.
  Tree(Json derived, Derivation derivation);
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  Field root() const { return {this, root_}; }

 private:
  friend class Field;
  struct Link {
    const Json* parent;
    const std::string* key;  // Null for a list item.
  };

  Path PathOf(const Json* value) const;
  void IndexChildren(const Json& parent) const;
  Origin OriginOf(Path path) const;

  Json owned_;
  const Json* root_;
  std::optional<Derivation> derivation_;
  mutable std::unordered_map<const Json*, Link> links_;  // Built by the first PathOf.
  mutable std::set<std::string> kept_keys_;
  mutable std::set<std::vector<std::string>> spilled_keys_;
};

// A key to look up in a map of strings. Most comparisons end at the first byte, and so need no call of memcmp.
struct MapKey {
  std::string_view text;

  static bool Less(std::string_view left, std::string_view right) {
    if (left.empty() || right.empty() || left[0] == right[0]) return left < right;
    return static_cast<unsigned char>(left[0]) < static_cast<unsigned char>(right[0]);
  }
  friend bool operator<(const std::string& stored, MapKey key) { return Less(stored, key.text); }
  friend bool operator<(MapKey key, const std::string& stored) { return Less(key.text, stored); }
};

inline Field::Children<false> Field::items() const {
  if (!is_array()) return {};
  const auto& array = value_->get_ref<const Json::array_t&>();
  return {tree_, array.begin(), array.end()};
}

inline Field::Children<true> Field::members() const {
  if (!is_object()) return {};
  const auto& object = value_->get_ref<const Json::object_t&>();
  return {tree_, object.begin(), object.end()};
}

// A value for a message: a quoted string, a number, "a list", "a map" or "nothing".
std::string Show(const Field& value);
// The items of a list of strings.
std::vector<std::string> ReadStrings(const Field& list);

}  // namespace jobgate
