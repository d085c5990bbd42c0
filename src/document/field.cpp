#include "document/field.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/budget.h"
#include "base/same_text.h"
#include "base/text.h"
#include "document/builder.h"

namespace jobgate {

// It is made in place, since copying a Field that was only just written makes the processor wait.
inline Field::Field(const Field& parent, std::string_view key)
    : tree_(parent.tree_),
      above_(parent.above_),
      missing_key_sizes_(parent.missing_key_sizes_ | static_cast<uint32_t>(key.size()) << (8 * parent.missing_count_)),
      missing_count_(parent.missing_count_ + 1) {
  for (size_t i = 0; i < kHeldKeys; ++i) {
    missing_keys_[i] = key.data();
    if (i == parent.missing_count_) break;
    missing_keys_[i] = parent.missing_keys_[i];
  }
}

Field Field::Child(std::string_view key, uint32_t bit) const {
  if (const Cell* member = (cell_->key_bits_ & bit) != 0 ? cell_->Search(key) : nullptr) return {tree_, member};
  if (missing_count_ == kHeldKeys || key.size() > UINT8_MAX) return SpillMissingKeys(key);
  return {*this, key};
}

Field Field::SpillMissingKeys(std::string_view key) const {
  if (nowhere()) return {};
  Field child(tree_, &kMissingCell);
  child.above_ = above_;
  for (size_t i = 0; i < missing_count_; ++i) child.above_ = tree_->AddMissingCell(child.above_, MissingKey(i));
  child.above_ = tree_->AddMissingCell(child.above_, key);
  return child;
}

Field Field::operator[](const std::string& key) const {
  if (const Cell* member = cell_->Find(key)) return {tree_, member};
  return nowhere() ? Field() : (*this)[std::string_view{*tree_->kept_keys_.insert(key).first}];
}

Field Field::item(size_t index) const {
  if (is_array() && index < size()) return {tree_, &cell_->children()[index]};
  Field absent = *this;
  absent.cell_ = &kMissingCell;
  return absent;
}

Field Field::at(const Path& path) const {
  Field field = *this;
  for (const Path::Step& step : path.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    field = key != nullptr ? field[*key] : field.item(std::get<size_t>(step));
  }
  return field;
}

Field Field::find(std::string_view key, std::string_view value) const {
  SpendOnSearch(size());
  for (const Cell& candidate : is_array() ? cell_->children() : std::span<const Cell>()) {
    const Cell* member = candidate.Find(key);
    if (member != nullptr && member->is_string() && IsSameText(member->text(), value)) return {tree_, &candidate};
  }
  return item(size());
}

std::optional<int64_t> Field::WholeFraction() const {
  constexpr auto kLargest = std::numeric_limits<int64_t>::max();
  // JSON's 2.0 reaches the API server as 2.
  const double number = cell_->number();
  if (std::trunc(number) != number || std::abs(number) >= static_cast<double>(kLargest)) return std::nullopt;
  return static_cast<int64_t>(number);
}

Path Field::path() const {
  if (nowhere()) return {};
  constexpr size_t kUsualDepth = 12;
  std::vector<Path::Step> steps;
  steps.reserve(kUsualDepth);
  for (size_t i = missing_count_; i-- > 0;) steps.emplace_back(std::in_place_type<std::string>, MissingKey(i));
  tree_->AddStepsUpFrom(above_, steps);
  std::ranges::reverse(steps);
  return Path(std::move(steps));
}

Origin Field::origin() const { return nowhere() ? Origin{} : tree_->OriginOf(path()); }

Tree::Tree(const Json& root) {
  DocumentBuilder builder(DocumentBuilder::Text::kBorrow);
  owned_ = builder.Finish(builder.From(root));
  root_ = owned_.get();
}

Tree::Tree(Document derived, Derivation derivation)
    : owned_(std::move(derived)),
      root_(owned_.get()),
      derivation_(std::make_unique<Derivation>(std::move(derivation))) {
  Budget::Spend(Footprint(*root_));
}

const Cell* Tree::AddMissingCell(const Cell* above, std::string_view key) const {
  Budget::Spend(sizeof(Cell));
  Cell& cell = missing_cells_.emplace_front(kMissingCell);
  cell.children_ = above;
  cell.key_ = key.data();
  cell.key_size_ = static_cast<uint32_t>(key.size());
  return &cell;
}

void Tree::IndexParents(const Cell& parent) const {
  parents_.push_back(&parent);
  for (const Cell& child : parent.children()) {
    if (child.size() > 0) IndexParents(child);
  }
}

void Tree::AddStepsUpFrom(const Cell* cell, std::vector<Path::Step>& steps) const {
  for (; cell != root_ && cell->type() == Cell::Type::kMissing; cell = cell->children_)
    steps.emplace_back(std::in_place_type<std::string>, cell->key());
  const auto first_child = [](const Cell* parent) { return parent->children_; };
  if (cell != root_ && parents_.empty()) {
    IndexParents(*root_);
    std::ranges::sort(parents_, {}, first_child);
  }
  while (cell != root_) {
    const Cell* parent = *std::prev(std::ranges::upper_bound(parents_, cell, {}, first_child));
    if (parent->is_object()) {
      // A path is made for each finding, so one long key above many faults would be copied for each.
      if (constexpr size_t kLongKey = 256; cell->key().size() > kLongKey) Budget::Spend(cell->key().size());
      steps.emplace_back(std::in_place_type<std::string>, cell->key());
    } else {
      steps.emplace_back(static_cast<size_t>(cell - parent->children_));
    }
    cell = parent;
  }
}

Origin Tree::OriginOf(Path path) const {
  if (!derivation_) return {.path = std::move(path)};
  if (const auto [source, steps] = derivation_->sources.LongestPrefixOf(path); source != nullptr) {
    Path start = source->field.nowhere() ? source->path : source->field.path();
    if (!source->same_shape) return {.path = std::move(start)};
    const auto below = path.steps().begin() + static_cast<ptrdiff_t>(steps);
    return {.path = std::move(start) / Path(std::vector<Path::Step>(below, path.steps().end()))};
  }
  Origin origin{.path = derivation_->fallback};
  if (!derivation_->fallback_name.empty()) {
    origin.note = fmt::format("in {}, at {}", derivation_->fallback_name, path.str());
  }
  return origin;
}

std::string Show(const Field& value) {
  if (!value) return "nothing";
  if (value.is_string()) return Quote(value.text());
  if (value.is_array()) return "a list";
  if (value.is_object()) return "a map";
  return value.Dump();
}

std::vector<std::string> ReadStrings(const Field& list) {
  std::vector<std::string> strings;
  for (const Field item : list.items()) strings.emplace_back(item.text());
  return strings;
}

}  // namespace jobgate
