#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "diagnose/evidence/family.h"

namespace jobgate {

// One of a job's pods, as it is now.
struct JobPod {
  struct ContainerStatus {
    std::string_view name;
    Field status;
    Field spec;
    bool init = false;

    bool is_sidecar() const { return init && spec["restartPolicy"].text() == "Always"; }
    Field waiting() const { return status["state"]["waiting"]; }
  };

  JobPod(const JobFamily::Member& member, const JobFamily& family, const Workload& job);

  const Context* context;
  Field root;
  std::string_view name;
  std::string_view owner_uid;
  std::string_view phase;
  std::string_view node_name;
  std::optional<Time> created;
  const Role* role = nullptr;               // Null if that cannot be told.
  std::vector<ContainerStatus> containers;  // Init containers first.
  std::span<const Field> events;            // Oldest first.

  bool has_ended() const { return phase == "Succeeded" || phase == "Failed"; }
  // It has not ended, and is not being deleted.
  bool is_live() const { return !has_ended() && !root["metadata"]["deletionTimestamp"]; }
  bool is_scheduled() const;
  Field condition(std::string_view type) const { return root["status"]["conditions"].find("type", type); }
  // The latest with one of these reasons; nowhere if there is none.
  Field LatestEvent(std::initializer_list<std::string_view> reasons) const;
  // A GpuSum adds these up, since pods may share a GPU or a claim.
  PodGpus Accelerators() const;
  // In the job's manifest; nowhere if the role is unknown, or the operator added the container.
  Field WrittenContainer(std::string_view container) const;
  // A word or two, as in the STATUS column of `kubectl get pods`.
  std::string Status() const;
};

}  // namespace jobgate
