#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "document/field.h"

namespace jobgate {

// What the operator does to make a role's pods one distributed run, which the launch/ rules allow for. The defaults
// suit a kind whose operator does nothing, so that the author connects the pods by hand.
struct Wiring {
  // The operator joins this many pods, of this role and others, in one run. 0 if it joins none.
  int64_t peers = 0;
  bool leads = false;  // The others connect to this role's first pod.

  // The variables that it sets in place of the author's, and the one container that gets them (empty for all).
  std::span<const std::string_view> variables;
  std::string_view container;
  Field processes;  // The field that it hands to torchrun as the processes for each pod.

  // For an MPI launcher: the pods in the operator's hostfile, and the ranks that each takes (0 if any number).
  int64_t hosts = 0;
  int64_t slots = 0;
  Field slots_field;

  Field script;        // For a kind that has no container command: the shell script that each pod runs.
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
