#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {

// Says why a job's pods that have a node have not started. Each message continues "3 of 8 pods ".
class StartCauses {
 public:
  // Borrows `evidence`.
  explicit StartCauses(const Evidence& evidence);

  // For a live pod that has a node. Nothing if it runs well, or crashes.
  std::optional<Cause> Of(const JobPod& pod) const;

 private:
  std::optional<Cause> InContainer(const JobPod& pod, const JobPod::ContainerStatus& container) const;
  Cause Starting(const JobPod& pod) const;

  const Evidence* evidence_;
  // By image. The kubelet's status often says only that it backs off, and an Event or a sibling has the error.
  std::map<std::string_view, std::string_view> pull_errors_;
  bool is_pulling_ = false;  // Of a large job only a few pods' Normal events are read, so one speaks for all.
};

// For a container whose image cannot be pulled. `error` is the runtime's, and may be empty.
Cause ImageCause(const Evidence& evidence, const JobPod& pod, const JobPod::ContainerStatus& container,
                 std::string_view error);

// The Secret or ConfigMap, or the key of one, that a kubelet's message says is missing, unless it exists by now.
std::optional<Cause> MissingConfigIn(const Evidence& evidence, const JobPod& pod, std::string_view message);
// Says whether such a message is about an object that exists by now.
bool ConfigExistsByNow(const Evidence& evidence, std::string_view message);
// A Secret or ConfigMap that the pod's volumes, or else its variables, need and that is known to be absent.
std::optional<Cause> AbsentConfig(const Evidence& evidence, const JobPod& pod, bool in_volumes);

// The volume of the pod's template that a kubelet's message names; nowhere if there is none.
Field VolumeNamedIn(const JobPod& pod, std::string_view message);

}  // namespace jobgate::stuck
