#pragma once

#include "document/field.h"
#include "kube/context.h"
#include "kube/store/stored_type.h"

// Cluster Autoscaler's status is the one ConfigMap whose data is read. A store holds it as a resource of its own, so
// that it says nothing of the other ConfigMaps.
namespace jobgate {

inline constexpr StoredType kStoredAutoscalerStatus{{"", "v1", "ConfigMap", "autoscalerstatuses"}};
inline constexpr ObjectKey kAutoscalerStatusKey{kStoredAutoscalerStatus.plural, "kube-system",
                                                "cluster-autoscaler-status"};
inline constexpr std::string_view kAutoscalerStatusTime = "cluster-autoscaler.kubernetes.io/last-updated";

bool IsAutoscalerStatus(const Field& object);

// Returns the ConfigMap with only the fields that are read, and with JSON for the YAML of its data.status. The prose
// of an older release is dropped.
Json TrimAutoscalerStatus(const Field& config_map);

}  // namespace jobgate
