#include <algorithm>

#include "base/text.h"
#include "validate/schema/schema.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

// Go folds two letters beyond ASCII into it: the long s and the Kelvin sign.
std::string FoldAsGo(std::string_view key) {
  std::string folded = Lower(key);
  for (const auto& [letter, plain] : {std::pair<std::string_view, const char*>{"\u017f", "s"}, {"\u212a", "k"}}) {
    for (size_t at = folded.find(letter); at != std::string::npos; at = folded.find(letter, at))
      folded.replace(at, letter.size(), plain);
  }
  return folded;
}

// Returns the field that Go's decoder would fill from `key`, or null if there is none.
const std::pair<const std::string, SchemaLink>* FieldInAnyCase(const SchemaNode& schema, std::string_view key) {
  auto field = schema.properties.find(MapKey{key});
  if (constexpr size_t kLongerThanAnyField = 200;
      field == schema.properties.end() && key.size() < kLongerThanAnyField) {
    const std::string folded = FoldAsGo(key);
    field = std::ranges::find_if(schema.properties, [&](const auto& known) {
      return known.first.size() == folded.size() && Lower(known.first) == folded;
    });
  }
  return field == schema.properties.end() ? nullptr : &*field;
}

bool HasKeyInOtherCase(const SchemaNode& schema, const Cell& value) {
  return std::ranges::any_of(value.children(), [&](const Cell& child) {
    if (value.is_array()) return schema.items != nullptr && HasKeyInOtherCase(*schema.items, child);
    const auto* field = FieldInAnyCase(schema, child.key());
    return field != nullptr && (field->first != child.key() || HasKeyInOtherCase(*field->second, child));
  });
}

// Of two spellings the later wins, and maps and list items are filled in turn, as the decoder does it.
void FoldInto(const SchemaNode& schema, const Field& value, const Path& path, Json& folded, Derivation& derivation) {
  if (value.is_array() && schema.items != nullptr) {
    if (!folded.is_array()) folded = Json::array();
    folded.get_ref<Json::array_t&>().resize(value.size());
    for (size_t i = 0; i < value.size(); ++i) FoldInto(*schema.items, value.item(i), path / i, folded[i], derivation);
    return;
  }
  if (!value.is_object()) {
    folded = value.ToJson();
    return;
  }
  if (!folded.is_object()) folded = Json::object();
  for (const auto [key, member] : value.members()) {
    const auto* field = FieldInAnyCase(schema, key);
    if (field == nullptr) {
      folded[std::string(key)] = member.ToJson();
      continue;
    }
    if (field->first != key) derivation.sources[path / field->first] = {member.path()};
    FoldInto(*field->second, member, path / field->first, folded[field->first], derivation);
  }
}

}  // namespace

std::shared_ptr<const Tree> Schema::FoldKeys(const Field& root) const {
  if (!HasKeyInOtherCase(*root_, root.cell())) return nullptr;
  Json folded;
  Derivation derivation{.sources = {{Path(), {Path()}}}};
  FoldInto(*root_, root, {}, folded, derivation);
  return std::make_shared<const Tree>(std::move(folded), std::move(derivation));
}

}  // namespace jobgate
