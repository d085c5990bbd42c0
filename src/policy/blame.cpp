#include "policy/custom_rules.h"

#include <string>
#include <variant>
#include <vector>

#include "base/budget.h"
#include "base/text.h"

namespace jobgate {
namespace {

// The outermost values under `field` that the job itself wrote.
void CollectOwnValues(const Field& field, std::vector<Field>& own) {
  constexpr size_t kMostValues = 16;
  if (own.size() == kMostValues) return;
  if (field.origin().note.empty()) return own.push_back(field);
  for (const Field item : field.items()) CollectOwnValues(item, own);
  for (const auto [key, member] : field.members()) CollectOwnValues(member, own);
}

// A copy of `target` in which `value` is taken out, or else is made empty.
Json Neutralised(const Field& target, const Field& value, bool remove) {
  Budget::Spend(Footprint(target.cell()));
  Json copy = target.ToJson();
  Json* parent = nullptr;
  Json* at = &copy;
  const Path path = value.path();
  for (size_t i = target.path().steps().size(); i < path.steps().size(); ++i) {
    parent = at;
    at = std::visit([&](const auto& step) { return &(*parent)[step]; }, path.steps()[i]);
  }
  if (remove && parent != nullptr) {
    std::visit([&](const auto& step) { parent->erase(step); }, path.steps().back());
  } else {
    at->clear();
  }
  return copy;
}

}  // namespace

Origin OwnOriginOf(const Field& field) {
  Origin origin = field.origin();
  if (origin.note.empty() || !field.is_object()) return origin;
  const Path path = field.path();
  const auto* key = path.empty() ? nullptr : std::get_if<std::string>(&path.steps().back());
  if (key == nullptr || !Contains({"resources", "limits", "requests"}, *key)) return origin;
  std::vector<Field> own;
  CollectOwnValues(field, own);
  if (own.empty()) return origin;
  origin = own.front().origin();
  for (size_t depth = own.front().path().steps().size(); depth > path.steps().size(); --depth)
    origin.path = origin.path.parent();
  return origin;
}

Field FindOwnCause(const JsonSchema& schema, const Field& target, const Field& at) {
  if (!at.cell().is_structured() || at.origin().note.empty()) return at;
  std::vector<Field> own;
  CollectOwnValues(at, own);
  const size_t faults = own.empty() ? 0 : schema.FindFaults(target.ToJson()).size();
  for (const Field& value : own) {
    for (const bool remove : {true, false}) {
      if (schema.FindFaults(Neutralised(target, value, remove)).size() < faults) return value;
    }
  }
  return at;
}

}  // namespace jobgate
