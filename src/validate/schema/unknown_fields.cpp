// Guesses what the author meant by a field that the schema does not have.
#include <algorithm>
#include <deque>

#include "base/text.h"
#include "validate/checks.h"
#include "validate/schema/messages.h"

namespace jobgate {
namespace {

// Whatever the field holds was meant to have some effect, so only an empty one is safe to remove.
std::string FixForStrangeField(std::string_view key, const Field& map, Words known) {
  constexpr size_t kShortestPart = 4;
  constexpr size_t kFewFields = 24;
  const Field value = map[key];
  if ((value.cell().is_structured() && value.size() == 0) || (value.is_string() && value.text().empty()))
    return "remove it";
  const std::string part = Lower(key);
  const auto holds_part = [&](std::string_view name) {
    return !map[name] && Lower(name).find(part) != std::string::npos;
  };
  if (part.size() >= kShortestPart && std::ranges::count_if(known, holds_part) == 1) {
    return fmt::format("did you mean {}?", Quote(*std::ranges::find_if(known, holds_part)));
  }
  if (known.empty()) return "check its indentation: the map that it is in takes no fields";
  return known.size() > kFewFields ? "check its name and its indentation; `jobgate schema KIND` prints every field"
                                   : "check its name and its indentation; the fields here are " + ListOf(known, "and");
}

// Returns the path to the nearest map below `schema` that has `key`.
std::optional<Path> FindBelow(const SchemaNode& schema, std::string_view key) {
  constexpr size_t kDeepest = 3;
  std::deque<std::pair<const SchemaNode*, Path>> queue = {{&schema, Path()}};
  for (; !queue.empty(); queue.pop_front()) {
    const auto& [at, path] = queue.front();
    if (at->properties.contains(key)) return path;
    if (path.steps().size() == kDeepest) continue;
    for (const auto& [name, child] : at->properties) {
      if (!child->properties.empty()) queue.emplace_back(child.get(), path / name);
    }
  }
  return std::nullopt;
}

std::optional<Path> IfAbsent(const Field& field) { return field ? std::nullopt : std::optional(field.path()); }

// Offers no edit if the key may rather be indented wrongly, or its value has another shape than the field takes.
std::optional<FieldEdit> EditForUnknownKey(std::string_view key, Words known, std::span<const Enclosing> maps) {
  const auto& [schema, map] = maps.back();
  std::optional<FieldEdit> edit = RespellKey(key, known);
  // The field that was meant may be there as a default. If the file has it too, the edit is not made.
  if (!edit) return std::nullopt;
  const auto has_key = [&](const SchemaNode& other) { return other.properties.contains(key); };
  const bool belongs_above = std::ranges::any_of(maps, [&](const Enclosing& above) { return has_key(*above.schema); });
  const bool belongs_below =
      std::ranges::any_of(schema->properties, [&](auto& field) { return has_key(*field.second); });
  const unsigned shape = map[key].is_object()  ? kObjectType
                         : map[key].is_array() ? kArrayType
                                               : kStringType | kIntegerType | kBooleanType;
  const bool fits = (schema->properties.find(edit->to.get<std::string>())->second->types & shape) != 0;
  return fits && !belongs_above && !belongs_below ? edit : std::nullopt;
}

}  // namespace

FieldGuess GuessField(std::string_view key, std::span<const Enclosing> maps) {
  const Enclosing& here = maps.back();
  std::vector<std::string_view> known;
  for (const auto& [name, schema] : here.schema->properties) known.emplace_back(name);
  const std::string_view closest = Closest(key, known);
  // A field that differs only in its case is surely the one meant.
  if (Lower(closest) != Lower(key)) {
    if (std::string hint = HintForField(*here.schema, key, here.field[key]); !hint.empty()) return {std::move(hint)};
  }
  if (!closest.empty()) {
    std::optional<FieldEdit> edit = EditForUnknownKey(key, known, maps);
    // An edit is only ever the one that the finding offers.
    if (edit && edit->to != closest) edit.reset();
    return {fmt::format("did you mean {}?", Quote(closest)), IfAbsent(here.field[closest]), std::move(edit)};
  }
  if (const std::optional<Path> below = FindBelow(*here.schema, key)) {
    Field meant = here.field;
    for (const Path::Step& step : below->steps()) {
      if (meant) meant = meant[std::get<std::string>(step)];
    }
    return {"move it under " + below->str(), IfAbsent(meant ? meant[key] : meant)};
  }
  for (const auto& [name, schema] : here.schema->properties) {
    if (schema->items != nullptr && schema->items->properties.contains(key) && here.field[name]) {
      return {fmt::format("move it into an item of {}", name)};
    }
  }
  for (auto above = maps.rbegin() + 1; above != maps.rend(); ++above) {
    if (!above->schema->properties.contains(key)) continue;
    const std::string place = above->field.path().str();
    return {"move it up to " + (place.empty() ? "the top level" : place), IfAbsent(above->field[key])};
  }
  for (const auto& [name, schema] : here.schema->properties) {
    if (schema->other_properties == nullptr) continue;
    const Field map = here.field[name];
    if (map.is_null()) return {"indent it under " + name, map.path()};
    if (!map && here.field[key].is_object() && std::ranges::count(here.schema->required, name) > 0) {
      return {fmt::format("did you mean {}?", Quote(name)), map.path()};
    }
  }
  return {FixForStrangeField(key, here.field, known)};
}

}  // namespace jobgate
