#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "job/workload.h"
#include "kube/resource_type.h"

// A paused Deployment, and a StatefulSet below its partition, make new pods from an earlier template for as long as
// their author likes. A rollout that moves does so only for a while, and is left out, as its surge is.
namespace jobgate::workloads {

// It holds a StatefulSet's earlier template. It is never watched.
inline constexpr ResourceType kRevisionType{"apps", "v1", "ControllerRevision", "controllerrevisions"};

struct HeldRollout {
  struct Pods {
    std::string name;
    Document pod_template;  // This is null for the object's own.
    int64_t before = 0;
    int64_t now = 0;
  };

  std::vector<Pods> pods;  // These are all of the object's pods, or none if its own template makes them all.
  std::string_view reason;
  std::string_view fix;
  std::string unchecked;  // This says what could not be read.
};

// Whether an update of an object of any kind may have more pods made from an earlier template.
bool GrowsHeldRollout(const Field& now, const Field& before);
// The same in CEL, for a kind of this name. It is empty if that is never so.
std::string_view HeldRolloutSelector(std::string_view kind);

// For such an update. It makes one call to the API server.
HeldRollout FindHeldRollout(const Workload& now, const Workload& before);

}  // namespace jobgate::workloads
