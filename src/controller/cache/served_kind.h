#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/catalog.h"
#include "kube/store/stored_type.h"

namespace jobgate {

// A type that jobgate reads, as one cluster serves it.
struct ServedKind {
  const Kind* kind = nullptr;  // Null for what is only looked up, such as nodes and queues.
  StoredType type;
  std::string crd_uid;
  bool has_status = false;  // As a subresource.
  std::string scale_path;   // The scale subresource's specReplicasPath; empty if the CRD has none.

  // Whether the controller looks after its objects.
  bool is_job() const {
    return kind != nullptr && kind->info().is_job && kind->info().is_training && kind->lifecycle() != nullptr;
  }
  // Only reviews read its objects, as they do a Deployment's.
  bool is_workload() const { return kind != nullptr && !kind->info().is_training; }
  std::string_view kind_name() const { return kind != nullptr ? kind->info().name() : type.kind; }
  bool operator==(const ServedKind& other) const = default;
};

// Each type and version that the server watches; what only a CRD can tell is not set.
std::vector<ServedKind> ReadableKinds(const Catalog& catalog);

// Nothing unless the CRD is established, and serves one of `readable`.
std::optional<ServedKind> ReadCrd(const Json& crd, std::span<const ServedKind> readable);

}  // namespace jobgate
