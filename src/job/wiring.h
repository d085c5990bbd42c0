#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "document/field.h"

namespace jobgate {

// What the operator does to make a role's pods one distributed run, which the launch/ rules allow for. The defaults
// suit a kind whose operator does nothing, so that the author connects the pods by hand.
struct Wiring {
  // The operator joins this many pods, of this role and others, in one run. It is 0 if it joins none.
  int64_t peers = 0;
  bool leads = false;  // The others connect to this role's first pod.

  // The operator sets these variables over the author's, in `container`, or in all containers if that is empty.
  std::span<const std::string_view> variables;
  std::string_view container;
  Field processes;  // The operator hands this field to torchrun as the processes for each pod.

  // An MPI launcher's hostfile lists `hosts` pods. Each takes `slots` ranks, or any number if that is 0.
  int64_t hosts = 0;
  int64_t slots = 0;
  Field slots_field;

  Field script;        // Each pod runs this shell script, if the kind has no container command.
  int64_t groups = 1;  // The role's pods may be this many separate runs, as in a LeaderWorkerSet.

  // A shell line that the operator runs once for the whole job, as a RayJob's entrypoint is. It runs in this role's
  // first container, unless `entrypoint_moves` lets it run in any pod. It then sees the GPUs that it asks for, if any.
  Field entrypoint;
  Field entrypoint_gpus;
  bool entrypoint_moves = false;

  bool sized_later = false;          // The number of pods is not known yet, as in a runtime.
  bool needs_cluster_dns = true;     // False if the pods use no cluster names, or the operator sets dnsPolicy.
  bool adds_shared_memory = false;   // It mounts /dev/shm, or may.
  bool wraps_command = false;        // It joins the words of the command, and hands them to a shell.
  bool mounts_root_ssh_key = false;  // The pod logs in to the others with a key that has mode 0600.
};

}  // namespace jobgate
