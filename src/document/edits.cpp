#include "document/edits.h"

#include <algorithm>
#include <bit>

#include "base/budget.h"

namespace jobgate {
namespace {

// The children of an open cell have room for the next power of two, so that many additions take linear time.
size_t RoomFor(size_t size) { return std::max<size_t>(4, std::bit_ceil(size)); }

// What is added is held three times: in the object, in the record of defaults and in the patch.
void SpendOnAddition(const Cell& value) { Budget::Spend(3 * Footprint(value)); }

void SpendOnMoving(size_t cells) {
  constexpr size_t kMovesPerStep = 16;
  SpendOnSearch(cells / kMovesPerStep);
}

}  // namespace

const Cell* Edits::Find(const Path& path) const {
  const Cell* at = &root_;
  for (const Path::Step& step : path.steps()) {
    if (const auto* index = std::get_if<size_t>(&step)) {
      at = at->is_array() && *index < at->size() ? &at->children()[*index] : nullptr;
    } else {
      at = at->Find(std::get<std::string>(step));
    }
    if (at == nullptr) return nullptr;
  }
  return at->is_null() ? nullptr : at;
}

Cell Edits::Keep(const Value& value) {
  if (value.cell_ != nullptr) return builder_.From(*value.cell_);
  return builder_.From(value.json_ != nullptr ? *value.json_ : value.made_);
}

std::span<Cell> Edits::Open(Cell& parent) {
  if (!parent.open_) {
    Cell* own = builder_.Allocate(RoomFor(parent.size_));
    std::uninitialized_copy_n(parent.children().begin(), parent.size_, own);
    parent.children_ = own;
    parent.open_ = true;
  }
  return {const_cast<Cell*>(parent.children_), parent.size_};
}

void Edits::Close(Cell& parent) {
  if (!parent.open_) return;
  parent.open_ = false;
  for (Cell& child : std::span(const_cast<Cell*>(parent.children_), parent.size_)) Close(child);
}

void Edits::Assign(Cell& slot, Cell value) {
  value.key_ = slot.key_;
  value.key_size_ = slot.key_size_;
  slot = value;
}

void Edits::AddChild(Cell& parent, size_t index, const Cell& child) {
  const size_t size = parent.size_;
  Cell* children = Open(parent).data();
  if (size == RoomFor(size)) {
    Cell* larger = builder_.Allocate(RoomFor(size + 1));
    std::uninitialized_copy_n(children, size, larger);
    parent.children_ = children = larger;
  }
  SpendOnMoving(size - index);
  std::construct_at(children + size);
  std::copy_backward(children + index, children + size, children + size + 1);
  children[index] = child;
  ++parent.size_;
  if (parent.is_object()) parent.key_bits_ |= Cell::BitOf(child.key());
}

Cell* Edits::Reach(std::span<const Path::Step> steps, Way way) {
  Cell* at = &root_;
  const auto is_index = [](const Path::Step& step) { return std::holds_alternative<size_t>(step); };
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    if (const auto* index = std::get_if<size_t>(&*step)) {
      if (!at->is_array() || *index >= at->size()) return nullptr;
      at = &Open(*at)[*index];
      continue;
    }
    const auto& key = std::get<std::string>(*step);
    if (const Cell* member = at->Find(key)) {
      const auto position = static_cast<size_t>(member - at->children_);
      at = &Open(*at)[position];
      continue;
    }
    // Maps can be made on the way, but list items cannot.
    if ((way == Way::kYield && !at->is_object() && !at->is_null()) || std::any_of(step, steps.end(), is_index))
      return nullptr;
    if (!at->is_object()) Assign(*at, builder_.Map({}));
    const std::span<const Cell> members = at->children();
    const auto position = static_cast<size_t>(std::ranges::lower_bound(members, key, {}, &Cell::key) - members.begin());
    AddChild(*at, position, builder_.Member(key, Cell()));
    at = &Open(*at)[position];
  }
  return at;
}

void Edits::Default(const Path& path, const Value& value) {
  if (Find(path) == nullptr) Set(path, value);
}

void Edits::DefaultItem(const Path& list, std::string_view key, const Value& item) {
  const Cell kept = Keep(item);
  const Cell* own = kept.Find(key);
  if (const Cell* items = Find(list); items != nullptr && own != nullptr) {
    SpendOnSearch(items->size());
    for (const Cell& other : items->children()) {
      if (const Cell* theirs = other.Find(key); theirs != nullptr && *theirs == *own) return;
    }
  }
  InsertKept(list, SIZE_MAX, kept);
}

void Edits::Set(const Path& path, const Value& value) {
  const Cell kept = Keep(value);
  SpendOnAddition(kept);
  if (Cell* slot = path.empty() ? nullptr : Reach(path.steps(), Way::kYield)) Assign(*slot, kept);
}

void Edits::Insert(const Path& list, size_t index, const Value& item) { InsertKept(list, index, Keep(item)); }

void Edits::InsertKept(const Path& list, size_t index, const Cell& kept) {
  SpendOnAddition(kept);
  Cell* slot = list.empty() ? nullptr : Reach(list.steps(), Way::kYield);
  if (slot != nullptr && slot->is_null()) Assign(*slot, builder_.List({}));
  if (slot != nullptr && slot->is_array()) AddChild(*slot, std::min(index, slot->size()), kept);
}

void Edits::Remove(const Path& path) {
  if (path.empty() || Find(path) == nullptr) return;
  Cell& parent = *Reach(std::span(path.steps()).first(path.steps().size() - 1), Way::kYield);
  const std::span<Cell> children = Open(parent);
  const auto position = Find(path) - children.data();
  SpendOnMoving(children.size() - static_cast<size_t>(position));
  std::shift_left(children.begin() + position, children.end(), 1);
  --parent.size_;
}

void Edits::Impose(const Path& path, const Value& value) {
  const Cell kept = Keep(value);
  if (Cell* slot = Reach(path.steps(), Way::kImpose)) Assign(*slot, kept);
}

size_t Edits::ImposeItem(const Path& list, const Value& item) {
  const Cell kept = Keep(item);
  Cell* slot = Reach(list.steps(), Way::kImpose);
  if (slot == nullptr) return 0;
  if (!slot->is_array()) Assign(*slot, builder_.List({}));
  AddChild(*slot, slot->size(), kept);
  return slot->size() - 1;
}

Document Edits::result() {
  Close(root_);
  if (held_) builder_.Hold(std::move(held_));
  // A missing original has no cell of its own.
  return builder_.Finish(root_.is_null() ? Cell() : root_);
}

}  // namespace jobgate
