#include "validate/cluster/nodes.h"

#include <algorithm>

#include "base/text.h"
#include "kube/claims.h"
#include "kube/device_index.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"
#include "kube/versions.h"
#include "queues/kai/names.h"
#include "queues/volcano/names.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {
namespace {

// A pod affinity may be for the pods of another job.
std::shared_ptr<const PlacedPods> ReadBystanders(const PlannedJob& at, const FitOptions& options) {
  const auto has_affinity = [](const Pod& pod) { return !AffinityTerms(pod).empty(); };
  if (!options.may_list_pods || std::ranges::none_of(at.pods, has_affinity)) return nullptr;
  return PlacedPods::In(at.cluster.context(), at.job.namespace_name);
}

// Whether a DeviceClass that cannot be read may serve a resource of the pod, on a node that does not offer it.
bool MayBeServedUnseen(const Context& cluster, const NodeIndex& nodes, const Pod& pod) {
  constexpr int kFirstWithClassResources = 36;
  const auto is_lacking = [&nodes](const auto& request) {
    return IsExtended(request.first) && std::ranges::any_of(nodes.groups(), [&request](const auto& group) {
             return group.second.shape->allocatable[request.first] == Quantity();
           });
  };
  if (std::ranges::none_of(pod.requests, is_lacking) || DeviceClasses::Of(cluster)->complete()) return false;
  return !DeviceIndex::Of(cluster)->nodes().empty() ||
         (IsForbidden(cluster, kDeviceClasses) && KubernetesMinor(cluster) >= kFirstWithClassResources);
}

}  // namespace

bool HasOrdinaryScheduler(const Pod& pod) {
  return Contains(
      {"", "default-scheduler", volcano::kSchedulerName, kai::kSchedulerName, "scheduler-plugins-scheduler"},
      pod.role->spec["schedulerName"].text());
}

NodeFit::NodeFit(PlannedJob& at, QueueConstraints queue, const FitOptions& options)
    : at_(at),
      queue_(std::move(queue)),
      supply_(at.cluster.context(), options.node_pools),
      bystanders_(ReadBystanders(at, options)),
      now_(at, queue_, supply_, {.nodes = supply_.nodes(), .occupancy = {bystanders_.get()}}),
      fixed_nodes_(options.fixed_nodes) {
  if (now_.fits()) return;
  at_best_.emplace(at, queue_, supply_,
                   ClusterView{.nodes = supply_.nodes(), .at_its_best = true, .occupancy = {bystanders_.get()}});
  fixed_nodes_ = fixed_nodes_ && supply_.knows_pools();
}

bool NodeFit::IsCertain(const Pod& pod) const {
  return fixed_nodes_ && !is_passing() && !pod.size_varies && HasOrdinaryScheduler(pod) &&
         !MayBeServedUnseen(at_.cluster.context(), supply_.nodes(), pod);
}

std::string NodeFit::FixFor(const Obstacle& obstacle) const {
  if (is_passing()) return "wait if nodes are cordoned or starting; if not, tell the platform team";
  if (fixed_nodes_ || !obstacle.is_certain || obstacle.fix.ends_with('?') || !supply_.pools().empty())
    return obstacle.fix;
  return obstacle.fix + ", unless an autoscaler adds other nodes";
}

void NodeFit::CheckPods(Findings& out) const {
  for (const Candidate& candidate : placement().candidates) {
    if (!candidate.misfit) continue;
    const Obstacle obstacle = Describe(candidate);
    out.Add(obstacle.is_certain && candidate.pod.needed && IsCertain(candidate.pod), obstacle.field, obstacle.message,
            FixFor(obstacle))
        .stalls_job = candidate.pod.needed && !is_passing();
  }
}

void NodeFit::CheckGang(Findings& out) const {
  if (!placement().gang_misfit) return;
  const Obstacle obstacle = Describe(*placement().gang_misfit);
  const bool is_certain = std::ranges::all_of(at_.pods, [this](const Pod& pod) { return IsCertain(pod); });
  Finding& finding = out.Add(obstacle.is_certain && is_certain, obstacle.field, obstacle.message, FixFor(obstacle));
  finding.subject = "gang";
  finding.magnitude = Quantity(placement().gang_size).approximate();
  finding.stalls_job = !is_passing();
}

}  // namespace jobgate::fit
