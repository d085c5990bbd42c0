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

// Returns kMissingCell if there is nothing at `path`.
const Cell& ValueAt(const Cell& root, const Path& path);

// Returns an error for an object of no known kind that was plainly meant to be of one. Another project's kind gets
// none.
std::optional<Finding> FindNearMiss(const Catalog& catalog, const Field& object);

// Says whether text that does not parse names a known kind and its API group.
bool MentionsKnownKind(const Catalog& catalog, std::string_view written);
// Says the same of a Pod, a Deployment or the like that may ask for an accelerator.
bool MayHoldSelectedWorkload(const Catalog& catalog, std::string_view text);

// An object that another object's controller will create.
struct EmbeddedObject {
  Field manifest;  // A map, or for Argo a string of YAML.
  // How the variables start that the controller fills in; empty if it has none.
  std::string_view parameter_start;
  std::string generate_name;  // Set if the controller names the object: this, and five random characters.
};

// Returns what a Katib Experiment, an AppWrapper or an Argo Workflow holds. Any other object holds nothing.
std::vector<EmbeddedObject> FindEmbeddedObjects(const Field& wrapper);

}  // namespace jobgate
