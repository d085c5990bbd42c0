#include "validate/cluster/nodes.h"

#include <algorithm>

#include "base/text.h"
#include "queues/volcano/names.h"

namespace jobgate::fit {

NodeFit::NodeFit(PlannedJob& at, QueueConstraints queue, bool fixed_nodes)
    : at_(at),
      queue_(std::move(queue)),
      nodes_(NodeIndex::Of(at.cluster.context())),
      placement_(Place(at, queue_, {*nodes_})),
      fixed_nodes_(fixed_nodes) {
  if (placement_.fits()) return;
  Placement at_best = Place(at, queue_, {.nodes = *nodes_, .at_its_best = true});
  passing_ = at_best.fits();
  if (!passing_) placement_ = std::move(at_best);
}

// Another scheduler may share GPUs under names of its own.
bool NodeFit::IsCertain(const Pod& pod) const {
  return fixed_nodes_ && !passing_ && !pod.size_varies &&
         Contains({"", "default-scheduler", volcano::kSchedulerName, "scheduler-plugins-scheduler"},
                  pod.role->spec["schedulerName"].text());
}

std::string NodeFit::FixFor(const Obstacle& obstacle) const {
  if (passing_) return "wait if nodes are cordoned or starting; if not, tell the platform team";
  return fixed_nodes_ || obstacle.fix.ends_with('?') ? obstacle.fix
                                                     : obstacle.fix + ", unless an autoscaler adds other nodes";
}

void NodeFit::CheckPods(Findings& out) const {
  for (const Candidate& candidate : placement_.candidates) {
    if (!candidate.misfit) continue;
    const Obstacle obstacle = Describe(candidate);
    out.Add(candidate.pod.needed && IsCertain(candidate.pod), obstacle.field, obstacle.message, FixFor(obstacle));
  }
}

void NodeFit::CheckGang(Findings& out) const {
  if (!placement_.gang_misfit) return;
  const Obstacle obstacle = Describe(*placement_.gang_misfit);
  out.AddExcess(std::ranges::all_of(at_.pods, [this](const Pod& pod) { return IsCertain(pod); }), obstacle.field,
                obstacle.message, FixFor(obstacle), "gang", Quantity(placement_.gang_size));
}

}  // namespace jobgate::fit
