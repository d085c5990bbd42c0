#include "lint/input/objects.h"

namespace jobgate {

void ForEachObject(const Field& document, const std::function<void(const Field& object)>& visit) {
  if (!document["kind"].text().ends_with("List") || !document["items"].is_array()) return visit(document);
  for (const Field item : document["items"].items()) ForEachObject(item, visit);
}

const Cell& ValueAt(const Cell& root, const Path& path) { return Tree(root).root().at(path).cell(); }

}  // namespace jobgate
