#pragma once

#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

// Describes a claim that a pod mounts, or that will be made for it.
struct MountedClaim {
  // Returns "the claim \"data\"".
  std::string Subject() const;

  Field field;            // This is where the pod names it, or the template of an ephemeral volume.
  std::string_view name;  // It is empty for an ephemeral volume.
  Found found;
  Field spec;
  Field metadata;
};
std::vector<MountedClaim> MountedClaims(PlannedJob& at, const Pod& pod);

// Says where a claim that is not bound can get its volume.
struct VolumeSupply {
  VolumeSupply(NamespaceView& cluster, const MountedClaim& claim);

  // Whether nothing can be bound or made for the claim. A class that does not exist is taken to have no volumes.
  bool is_empty() const { return (knows_volumes || storage_class.absent) && volumes.empty() && !may_provision; }

  // Says why it is empty.
  Obstacle Describe(const NamespaceView& cluster, const MountedClaim& claim) const;

  Field class_name;
  Found storage_class;
  bool waits_for_pod = false;
  bool may_provision = true;
  bool knows_volumes = false;  // The next are looked for only if they could matter.
  std::vector<Field> volumes;
};

// Reads the volumes now, so that a review need not.
void PrepareVolumes(const Context& cluster);

}  // namespace jobgate::fit
