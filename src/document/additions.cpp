#include "document/edits.h"

#include <algorithm>
#include <forward_list>
#include <string>
#include <utility>
#include <vector>

#include "base/keyed_hash.h"

namespace jobgate {
namespace {

std::string_view NameOfItem(const Cell& item) {
  // A mount is known by its path before its name, since one volume can be mounted twice.
  for (const char* key : {"mountPath", "name", "manager", "key"}) {
    if (const Cell* found = item.Find(key); found != nullptr && found->is_string()) return found->text();
  }
  return {};
}

// Finds the children of a map by their keys, or of a list by their identities.
class KeyedChildren {
 public:
  explicit KeyedChildren(const Cell* parent) : parent_(parent != nullptr ? *parent : kMissingCell) {
    if (!parent_.is_array()) return;
    // Items that share a name, or have none, are told apart by their order.
    std::vector<std::pair<std::string_view, size_t>> names;
    names.reserve(parent_.size());
    for (const Cell& item : parent_.children()) names.emplace_back(NameOfItem(item), names.size());
    std::ranges::sort(names, [](const auto& left, const auto& right) {
      return IsSameText(left.first, right.first) ? left.second < right.second : MapKey::Less(left.first, right.first);
    });
    identities_.resize(names.size());
    for (size_t i = 0, earlier = 0; i < names.size(); ++i) {
      const auto [name, position] = names[i];
      earlier = i > 0 && names[i - 1].first == name ? earlier + 1 : 0;
      identities_[position] = earlier > 0 || name.empty()
                                  ? numbered_.emplace_front(std::string(name) + "#" + std::to_string(earlier))
                                  : name;
    }
  }

  std::span<const Cell> all() const { return parent_.children(); }
  std::string_view KeyAt(size_t position) const {
    return parent_.is_array() ? identities_[position] : all()[position].key();
  }
  Path::Step StepTo(size_t position) const {
    return parent_.is_array() ? Path::Step(position) : Path::Step(std::string(KeyAt(position)));
  }

  // A null counts as absent. `hint` is where an item is likely to be.
  const Cell* Find(std::string_view key, size_t hint) const {
    const Cell* found = parent_.is_array() ? FindByIdentity(key, hint) : parent_.Find(key);
    return found != nullptr && !found->is_null() ? found : nullptr;
  }

  // A default may give a nameless item its name, so an item that has none is matched by its position.
  const Cell* FindItem(std::string_view identity, size_t position) const {
    if (const Cell* found = Find(identity, position)) return found;
    const bool is_nameless =
        position < all().size() && all()[position].is_object() && NameOfItem(all()[position]).empty();
    return is_nameless ? &all()[position] : nullptr;
  }

 private:
  const Cell* FindByIdentity(std::string_view identity, size_t hint) const {
    if (hint < identities_.size() && identities_[hint] == identity) return &all()[hint];
    if (constexpr size_t kFewItems = 32; identities_.size() <= kFewItems) {
      const auto found = std::ranges::find(identities_, identity);
      return found == identities_.end() ? nullptr : &all()[static_cast<size_t>(found - identities_.begin())];
    }
    if (positions_.empty()) {
      for (size_t i = 0; i < identities_.size(); ++i) positions_.emplace(identities_[i], i);
    }
    const auto found = positions_.find(identity);
    return found == positions_.end() ? nullptr : &all()[found->second];
  }

  const Cell& parent_;
  std::vector<std::string_view> identities_;
  std::forward_list<std::string> numbered_;
  mutable TextMap<std::string_view, size_t> positions_;
};

class AdditionsWriter {
 public:
  Document Write(const Cell& before, const Cell& after) {
    const Cell additions = AdditionsTo(&before, after);
    return cells_.Finish(additions.is_null() ? cells_.Map({}) : additions);
  }

 private:
  // Returns a null if there are none.
  Cell AdditionsTo(const Cell* before, const Cell& after) {
    // Within a new map or list the parts are listed, so that they can join what the user adds there later.
    if (before == nullptr && after.size() == 0) return whole_value_;
    if (before != nullptr && (before->type() != after.type() || *before == after)) return {};
    const KeyedChildren had(before);
    const KeyedChildren has(&after);
    const size_t first = pending_.size();
    for (size_t i = 0; i < has.all().size(); ++i) {
      const Cell& child = has.all()[i];
      if (child.is_null()) continue;
      const Cell* earlier = after.is_array() ? had.FindItem(has.KeyAt(i), i) : had.Find(has.KeyAt(i), i);
      const Cell below = after.is_array() && earlier == nullptr ? whole_value_ : AdditionsTo(earlier, child);
      if (!below.is_null()) pending_.push_back(cells_.Member(has.KeyAt(i), below));
    }
    const Cell additions = pending_.size() > first ? cells_.Map(std::span(pending_).subspan(first)) : Cell();
    pending_.resize(first);
    return additions;
  }

  DocumentBuilder cells_;
  const Cell whole_value_ = cells_.From(Json(1));
  std::vector<Cell> pending_;  // Has the members so far of each map that is not finished.
};

Path Below(Path path, const Path::Step& step) {
  return std::visit([&](const auto& each) { return std::move(path) / each; }, step);
}

// Returns whether nothing is left of `object`.
bool RemoveUnder(const Path& path, const Cell& additions, const Cell* expected, const Cell& object, Edits& edits) {
  if (!object.is_structured()) return object.is_null();
  const KeyedChildren has(&object);
  const KeyedChildren wanted(expected);
  size_t left = object.size();
  for (size_t position = object.size(); position-- > 0;) {
    const Cell* part = additions.Find(has.KeyAt(position));
    const Cell* value = wanted.Find(has.KeyAt(position), position);
    if (part == nullptr || (expected != nullptr && value == nullptr)) continue;
    const Cell& child = has.all()[position];
    const Path place = Below(path, has.StepTo(position));
    if (part->is_object() ? !RemoveUnder(place, *part, value, child, edits) : value != nullptr && *value != child)
      continue;
    edits.Remove(place);
    --left;
  }
  return left == 0;
}

// Holds the steps down from the root. A path is made of it only for a value that has to be put back.
struct Trail {
  const Trail* above;
  Path::Step step;

  static Path PathOf(const Trail* last) { return last == nullptr ? Path() : Below(PathOf(last->above), last->step); }
};

void RestoreUnder(const Trail* way, const Cell& additions, const Cell& old, const Cell* expected, const Cell& object,
                  Edits& edits) {
  if (!additions.is_object() || !old.is_structured() || (!object.is_null() && object.type() != old.type())) return;
  const KeyedChildren had(&old);
  const KeyedChildren has(&object);
  const KeyedChildren wanted(expected);
  for (size_t position = 0; position < old.size(); ++position) {
    const std::string_view key = had.KeyAt(position);
    const Cell* part = additions.Find(key);
    const Cell& value = had.all()[position];
    if (part == nullptr || value.is_null()) continue;
    const Cell* same = wanted.Find(key, position);
    if (expected != nullptr && same == nullptr) continue;

    if (!part->is_object()) {
      if (has.Find(key, position) != nullptr || (same != nullptr && *same != value)) continue;
      if (old.is_array()) {
        edits.Insert(Trail::PathOf(way), SIZE_MAX, value);
      } else {
        edits.Set(Trail::PathOf(way) / key, value);
      }
    } else if (old.is_object()) {
      const Trail next{way, std::string(key)};
      const Cell* present = has.Find(key, position);
      RestoreUnder(&next, *part, value, same, present != nullptr ? *present : kMissingCell, edits);
    } else if (const Cell* item = has.FindItem(key, position)) {
      const Trail next{way, static_cast<size_t>(item - has.all().data())};
      RestoreUnder(&next, *part, value, same, *item, edits);
    }
  }
}

}  // namespace

Document ListAdditions(const Cell& before, const Cell& after) { return AdditionsWriter().Write(before, after); }

void RemoveAdditions(const Cell& additions, const Cell* expected, Edits& object) {
  RemoveUnder({}, additions, expected, *object.result(), object);
}

void RestoreAdditions(const Cell& additions, const Cell& old, const Cell* expected, Edits& object) {
  RestoreUnder(nullptr, additions, old, expected, *object.result(), object);
}

}  // namespace jobgate
