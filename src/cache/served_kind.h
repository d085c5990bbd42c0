#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cluster/client.h"
#include "kinds/kind.h"

namespace jobgate {

// A kind that jobgate reads, as one cluster serves it.
struct ServedKind {
  const Kind* kind = nullptr;  // Null for what is only looked up: Volcano's queues.
  Resource resource;
  std::string crd_uid;
  bool has_status = false;  // As a subresource.
  std::string scale_path;   // The scale subresource's specReplicasPath; empty if the CRD has none.

  bool is_job() const { return kind != nullptr && kind->info().is_job && kind->lifecycle() != nullptr; }
  std::string_view kind_name() const { return kind == nullptr ? "Queue" : kind->info().kind; }
  bool operator==(const ServedKind& other) const = default;
};

// Each kind and version that jobgate reads from a cluster; only `kind` and `resource` are set.
const std::vector<ServedKind>& ReadableKinds();

// Nothing unless the CRD is established, and serves one of ReadableKinds.
std::optional<ServedKind> ReadCrd(const Json& crd);

}  // namespace jobgate
