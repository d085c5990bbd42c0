#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "engine/catalog.h"
#include "job/findings.h"

namespace jobgate {

// Calls `visit` with the document, or, for a List, with each of its items.
void ForEachObject(const Field& document, const std::function<void(const Field& object)>& visit);

// Null if there is nothing at `path`.
const Cell& ValueAt(const Cell& root, const Path& path);

// For an object of no known kind: the error, if it was plainly meant to be one. Another project's kind is not.
std::optional<Finding> FindNearMiss(const Catalog& catalog, const Field& object);

// For text that does not parse: whether it names one of our kinds and its API group.
bool MentionsKnownKind(const Catalog& catalog, std::string_view written);
// The same for a Pod, a Deployment or the like that may ask for an accelerator.
bool MayHoldSelectedWorkload(const Catalog& catalog, std::string_view text);

// An object that another object's controller will create.
struct EmbeddedObject {
  Field manifest;  // A map, or for Argo a string of YAML.
  // How the variables start that the controller fills in; empty if it has none.
  std::string_view parameter_start;
  std::string generate_name;  // Set if the controller names the object: this, and five random characters.
};

// What a Katib Experiment, an AppWrapper or an Argo Workflow holds. Nothing for any other object.
std::vector<EmbeddedObject> FindEmbeddedObjects(const Field& wrapper);

}  // namespace jobgate
