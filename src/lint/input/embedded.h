#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"

namespace jobgate {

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
