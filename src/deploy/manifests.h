#pragma once

#include <string>

#include "engine/review.h"

// The objects that an installation needs for a catalogue's kinds, as YAML. `make manifests` writes them to manifests/.
namespace jobgate {

// The validating and the mutating webhook configuration, for the catalogue and the controllers' users in `settings`.
std::string WebhookManifests(const Settings& settings);

// The CRDs of Policy, NamespacePolicy and JobKind.
std::string CrdManifests();

// The server's account, its roles and their bindings.
std::string RbacManifests(const Catalog& catalog);

// Items for a webhook's matchConditions, as YAML. They keep from jobgate the objects that are not selected, and the
// children that a known controller makes, so that those never wait for it. They are for the webhooks of
// training jobs, or for those of Pods, Deployments and the like.
std::string KindConditions(const Settings& settings, bool of_training);

}  // namespace jobgate
