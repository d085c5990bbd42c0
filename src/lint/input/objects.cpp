#include "lint/input/objects.h"

namespace jobgate {

void ForEachObject(const Field& document, const std::function<void(const Field& object)>& visit) {
  if (!document["kind"].text().ends_with("List") || !document["items"].is_array()) return visit(document);
  for (const Field item : document["items"].items()) ForEachObject(item, visit);
}

const Json& ValueAt(const Json& root, const Path& path) {
  const Tree tree(root);
  Field at = tree.root();
  for (const Path::Step& step : path.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    at = key != nullptr ? at[std::string_view{*key}] : at.item(std::get<size_t>(step));
  }
  return at.json();
}

}  // namespace jobgate
