#pragma once

#include <optional>
#include <span>
#include <vector>

#include "diagnose/logs/run_pods.h"

namespace jobgate::logs {

// A pod that blames a peer.
struct Follower {
  const RunPod* pod = nullptr;
  const PeerError* blame = nullptr;
};

// The pod with which a run's failure began, and how that is known.
struct Root {
  enum class Proof {
    kOwnError,   // Its ending has an error of its own.
    kDisrupted,  // It was killed for its memory, evicted or preempted.
    kAbsence,    // The others blame a peer, and it alone is gone, left early, never started or is silent.
    kOddOneOut,  // Every pod blames a peer, and it does so unlike the rest.
    kNeverMet,   // The pods never met.
    kUnsettled,  // The logs do not say. `pod` is only the first of `suspects`, or the first to blame a peer.
  };

  Proof proof = Proof::kUnsettled;
  const RunPod* pod = nullptr;
  std::vector<const RunPod*> suspects;  // These are set for kUnsettled.
  const OwnError* error = nullptr;      // That of `pod`, for kOwnError and else null.
  Follower first_follower;              // Both are null if no pod blames a peer.

  // Whether reading more of the logs could not change the root.
  bool is_sure() const {
    return proof == Proof::kDisrupted || (error != nullptr && error->certainty == Certainty::kSure);
  }
};

// Returns nothing if the endings add nothing to the order in which the pods exited. The result points into `pods`.
std::optional<Root> FindRoot(std::span<const RunPod> pods);

// Whether a log that names `host`, an address or a host name, means this pod.
bool IsCalled(const RunPod& pod, std::string_view host);

}  // namespace jobgate::logs
