#pragma once

#include <string>

#include "engine/review.h"

// The objects that an installation needs for a catalogue's kinds, as YAML. `make manifests` writes them to manifests/.
namespace jobgate {

// The validating and the mutating webhook configuration, for the catalogue and the controllers' users in `settings`.
std::string WebhookManifests(const Settings& settings);

// The CRDs of Policy and NamespacePolicy.
std::string CrdManifests();

// The server's account, its roles and their bindings.
std::string RbacManifests(const Catalog& catalog);

}  // namespace jobgate
