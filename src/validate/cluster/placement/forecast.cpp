#include "validate/cluster/placement/forecast.h"

#include <algorithm>

#include "kube/devices.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"

namespace jobgate::fit {
namespace {

// No more nodes than this are made up for one job.
constexpr int64_t kMostNodesToCome = 32'768;

// Returns the most that any of these nodes has of each resource.
ResourceList LargestOf(const NodeIndex& index, const NodeSet& nodes) {
  ResourceList largest;
  for (const auto& [key, group] : index.groups()) {
    if (nodes.empty() || group.nodes.CountCommon(nodes, 1) == 0) continue;
    largest.Raise(group.shape->allocatable);
    largest.Raise(group.shape->devices);
  }
  return largest;
}

// A node shows the size of its instance type, and that the pool's GPUs may be shared out as more than their count.
void LearnSizesFromNodes(NodePool& pool, const NodeIndex& index, const NodeSet& members) {
  const ResourceList seen = LargestOf(index, members);
  for (const auto& [resource, amount] : seen) {
    if (pool.Largest(resource).value_or(amount) >= amount) continue;
    pool.largest.Set(resource, amount);
    pool.smallest.Erase(resource);
  }
  constexpr std::string_view kInstanceType = "node.kubernetes.io/instance-type";
  const LabelRange types = pool.RangeOf(kInstanceType);
  const auto is_seen = [&](const std::string& type) {
    return !(index.label(kInstanceType).With(type) & members).empty();
  };
  if (!types.only || types.only->empty() || !std::ranges::all_of(*types.only, is_seen)) return;
  for (const auto& [resource, amount] : seen) {
    const bool is_of_type = resource == "cpu" || resource == "memory" || IsGpuResource(resource);
    if (is_of_type && amount > Quantity() && !pool.Largest(resource)) pool.largest.Set(resource, amount);
  }
}

ResourceList TakenBy(const NodeIndex& index, const NodeSet& members) {
  ResourceList taken;
  for (const auto& [key, group] : index.groups()) {
    if (const int64_t count = group.nodes.CountCommon(members); count > 0) taken.Add(group.shape->allocatable, count);
  }
  taken.Set("nodes", Quantity(members.size()));
  return taken;
}

int Rank(const Placement& placement) { return placement.fits() ? 2 : placement.starts() ? 1 : 0; }

}  // namespace

NodeSupply::NodeSupply(const Context& cluster, std::vector<const NodePool*> declared)
    : cluster_(cluster), declared_(std::move(declared)), nodes_(NodeIndex::Of(cluster)) {}

std::span<const std::shared_ptr<const NodePool>> NodeSupply::pools() const {
  if (pools_) return *pools_;
  const std::shared_ptr<const KarpenterPools> karpenter = KarpenterPools::Of(cluster_);
  std::vector<const NodePool*> all = declared_;
  for (const NodePool& pool : karpenter->pools) all.push_back(&pool);
  pools_.emplace();
  for (const NodePool* pool : all) {
    auto copy = std::make_shared<NodePool>(*pool);
    LearnSizesFromNodes(*copy, *nodes_, MembersOf(*pool));
    pools_->push_back(std::move(copy));
  }
  return *pools_;
}

bool NodeSupply::knows_pools() const {
  if (KarpenterPools::Of(cluster_)->complete) return true;
  return nodes_->label(kKarpenterPoolLabel).nodes.empty() && !IsForbidden(cluster_, kNodePools) &&
         !cluster_.Find({kCrdResource, {}, kNodePools}).object;
}

NodeSet NodeSupply::MembersOf(const NodePool& pool) const {
  if (pool.is_karpenter) return nodes_->label(kKarpenterPoolLabel).With(pool.name);
  NodeSet members = pool.labels.empty() ? NodeSet() : nodes_->all();
  for (const auto& [key, range] : pool.labels) {
    if (const auto& only = range.only; only && !only->empty())
      members = members & nodes_->label(key).With(*only->begin());
  }
  return members;
}

Forecast::Forecast(PlannedJob& at, const QueueConstraints& queue, const NodeSupply& supply, const ClusterView& view)
    : at_(at), queue_(queue), supply_(supply), view_(view) {
  if (view.at_its_best) view_.pools = supply.pools();
  placement_ = std::make_unique<Placement>(Place(at, queue, view_));
  if (!supply.nodes().complete() || (fits() && supply.nodes().size() > 0) || supply.pools().empty()) return;
  // Most such jobs fit the pools alone. A pool may also give up the nodes that it has for others.
  placement_.reset();
  if (!view.has_own_pods()) TryWithPools(Members::kNoOtherNodes);
  if (placement_ && fits()) return;
  placement_.reset();
  TryWithPools(Members::kKept);
  const auto has_nodes = [&supply](const auto& pool) { return !supply.MembersOf(*pool).empty(); };
  if (!fits() && !view.has_own_pods() && std::ranges::any_of(supply.pools(), has_nodes))
    TryWithPools(Members::kReplaced);
}

void Forecast::TryWithPools(Members members) {
  const NodeIndex& present = supply_.nodes();
  NodeIndex& grown =
      grown_.emplace_back(members == Members::kNoOtherNodes ? NodeIndex::None() : NodeIndex::Over(present));
  int64_t pods = 0;
  for (const Pod& pod : at_.pods) pods = SaturatingAdd(pods, pod.role->replicas);
  const int64_t most = std::max<int64_t>(kMostNodesToCome / std::ssize(supply_.pools()), 1);
  NodeSet cut_short;
  for (const std::shared_ptr<const NodePool>& pool : supply_.pools()) {
    const NodeSet own = supply_.MembersOf(*pool);
    NodeShape shape{.allocatable = pool->largest, .taints = pool->taints, .pool = pool};
    if (members == Members::kKept) shape.taken = TakenBy(present, own);
    if (members == Members::kReplaced) grown.Drop(own);
    const int64_t count = std::min(pool->NodesLeft(shape.taken), pods);
    // A pool that can have no node at all still stands for its labels, and is then what keeps a pod out.
    if (count == 0 && members == Members::kKept && !own.empty()) continue;
    grown.Grow({.shape = std::make_shared<const NodeShape>(std::move(shape)), .present = &present, .members = own},
               static_cast<uint32_t>(std::clamp<int64_t>(count, 1, most)));
    if (count > most) cut_short |= grown.growths().back().nodes;
  }
  auto tried = std::make_unique<Placement>(
      Place(at_, queue_, {grown, view_.at_its_best, view_.ignores_taints, view_.occupancy, view_.pools}));
  const auto may_have_more = [&](const Member& member) { return member.candidate->CountPods(cut_short) > 0; };
  if (tried->gang_misfit && std::ranges::any_of(tried->gang_misfit->members, may_have_more)) tried->gang_misfit.reset();
  if (!placement_ || Rank(*tried) > Rank(*placement_)) placement_ = std::move(tried);
}

std::vector<const NodePool*> Forecast::PoolsFor(size_t role) const {
  std::vector<const NodePool*> usable;
  if (placement_->candidates.empty()) return usable;
  for (const NodeIndex::Growth& growth : placement_->candidates.front().view.nodes.growths()) {
    const auto may_use = [&](const Candidate& candidate) {
      return candidate.pod.index == role && candidate.CountPods(growth.nodes) > 0;
    };
    if (std::ranges::any_of(placement_->candidates, may_use)) usable.push_back(growth.shape->pool.get());
  }
  return usable;
}

}  // namespace jobgate::fit
