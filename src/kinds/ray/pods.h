#pragma once

#include <string_view>
#include <vector>

#include "kinds/ray/view.h"

// The pods that KubeRay makes, with the containers and volumes that it adds.
namespace jobgate::ray {

// A container that the operator appends to a group's pods.
struct Sidecar {
  std::string_view name;
  Field options;  // The author sets its image and the like here. If they cannot, it is the field that asks for it.
};

std::vector<Sidecar> SidecarsOf(const View& view, const Group& group);

// Whether the operator mounts a volume at /dev/shm in Ray's container.
bool GetsSharedMemory(const Group& group);

// Gives `job` a role for the head, each worker group and the submitter.
void ReadRoles(const View& view, Workload& job);

// Whether the operator submits a RayJob's entrypoint, and not a command of the submitter's own.
bool SubmitsEntrypoint(const View& view);

}  // namespace jobgate::ray
