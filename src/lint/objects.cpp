#include "lint/objects.h"

namespace jobgate {

void ForEachObject(const Node& document, const std::function<void(const Node& object)>& visit) {
  if (!document["kind"].text().ends_with("List") || !document["items"].is_array()) return visit(document);
  for (const Node item : document["items"].items()) ForEachObject(item, visit);
}

}  // namespace jobgate
