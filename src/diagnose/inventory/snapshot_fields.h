#pragma once

#include <string>

#include "document/known_credentials.h"
#include "engine/catalog.h"

// What may leave a cluster in a snapshot. Each function keeps what a list allows. Where a rule must see that a field is
// set, but not to what, its value becomes kWithheld.
namespace jobgate {

// A job or a runtime.
Json ManifestForSnapshot(const Kind& kind, const Json& object);

// Any other object, as its StoredType has trimmed it. `credentials` are those of the job that it belongs to.
Json ObjectForSnapshot(Json object, const KnownCredentials& credentials = KnownCredentials());

// A Policy or a NamespacePolicy.
Json PolicyForSnapshot(const Json& object);

// Each schema becomes one line of JSON beside the names of its first fields. Spelt out, the operators' schemas take a
// hundred thousand lines, and nobody could look the file over.
Json CrdForSnapshot(const Json& crd);
// Undoes that. Any other CRD stays as it is.
Json CrdOfSnapshot(Json crd);

struct SnapshotScope {
  std::string namespace_name;  // Empty for all.
  bool with_jobs = true;       // With their children, pods and events.
};

// A Snapshot of `cluster` and its policy objects, less its CRDs. It holds only the jobs that jobgate judges, and of
// each object only what snapshot_fields.h allows.
Json TakeSnapshot(const Context& cluster, const Catalog& catalog, const SnapshotScope& scope);

}  // namespace jobgate
