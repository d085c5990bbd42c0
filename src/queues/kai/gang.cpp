#include "queues/kai/gang.h"

#include <algorithm>

#include "base/text.h"
#include "kube/devices.h"
#include "kube/owner.h"
#include "kube/store/cluster_types.h"
#include "queues/queue_tree.h"

namespace jobgate::kai {
namespace {

// A Queue has a limit and a quota of each of these.
struct Limited {
  std::string_view key;
  std::string_view resource;
  double unit;  // Its numbers count so much of the resource.
};
constexpr Limited kLimited[] = {{"gpu", kNvidiaGpu, 1}, {"cpu", "cpu", 1e-3}, {"memory", "memory", 1e6}};

// Returns nothing for -1, which is no bound.
std::optional<Quantity> ReadBound(const Field& number, const Limited& limited) {
  const double amount = Quantity::Read(number).value_or(Quantity()).approximate() * limited.unit;
  return amount < 0 ? std::nullopt : Quantity::Parse(fmt::format("{:.3f}", amount));
}

Quantity WholeGpus(const ResourceList& amounts) { return amounts[kNvidiaGpu] + amounts["amd.com/gpu"]; }

Quantity AmountIn(const ResourceList& amounts, std::string_view resource) {
  return resource == kNvidiaGpu ? WholeGpus(amounts) : amounts[resource];
}

}  // namespace

Gang::Gang(fit::PlannedJob& at, const Field& group) : at_(at), group_(group) {
  const auto first = std::ranges::find_if(at.pods, [this](const fit::Pod& pod) { return IsScheduled(pod); });
  if (first == at.pods.end()) return;
  first_ = &*first;
  ReadQueueName(group);
  if (!queue_.empty()) ReadQueues();
}

bool Gang::IsScheduled(const fit::Pod& pod) const {
  const std::string_view scheduler = pod.role->spec["schedulerName"].text();
  return scheduler == kSchedulerName || (scheduler.empty() && (group_ || IsLeftToKubeRay(at_.job)));
}

Field Gang::LabelOfJobOrPod(std::string_view key) const {
  const Field own = at_.job.labels[key];
  return own ? own : first_->role->pod["metadata"]["labels"][key];
}

void Gang::ReadQueueName(const Field& group) {
  queue_field_ = LabelOfJobOrPod(kQueueLabel);
  if (group["spec"]["queue"]) {
    queue_ = group["spec"]["queue"].text();
    is_certain_ = true;
    return;
  }
  // The label of the topmost owner comes first, and that of a job's owner is not known here.
  if (OwnerOf(at_.job.root)) return;
  const auto names_another = [this](const fit::Pod& pod) {
    return IsScheduled(pod) && pod.role->pod["metadata"]["labels"][kQueueLabel].text() != queue_field_.text();
  };
  if (!at_.job.labels[kQueueLabel] && std::ranges::any_of(at_.pods, names_another)) return;
  is_certain_ = queue_field_ && first_->role->spec["schedulerName"];
  if (const Field project = LabelOfJobOrPod("project"); !queue_field_ && project) queue_field_ = project;
  queue_ = queue_field_ ? queue_field_.text() : "default-queue";
  if (!queue_field_) queue_field_ = at_.job.labels[kQueueLabel];
}

void Gang::ReadQueues() {
  for (std::string_view name = queue_; queues_.size() < QueueTree::kDeepest;) {
    const fit::Found found = at_.cluster.ClusterWide(kQueues, name);
    if (found.absent) absent_ = name;
    if (!found.object) return;
    queues_.push_back(found.object);
    name = found.object["spec"]["parentQueue"].text();
    knows_queues_ = name.empty();
    if (knows_queues_) return;
  }
}

// What cannot be told is taken to be preemptible, which is held to less.
bool Gang::IsPreemptible() const {
  constexpr int64_t kLeastNotPreemptible = 100;
  const Field spec = group_["spec"];
  const std::string_view stated =
      (group_ ? spec["preemptibility"] : LabelOfJobOrPod("kai.scheduler/preemptibility")).text();
  if (Contains({"preemptible", "non-preemptible"}, stated)) return stated == "preemptible";
  Field name = group_ ? spec["priorityClassName"] : LabelOfJobOrPod("priorityClassName");
  if (!name && !group_) name = first_->role->spec["priorityClassName"];
  if (name.text().empty()) return true;
  return at_.cluster.ClusterWide(kPriorityClasses, name.text()).object["value"].integer() < kLeastNotPreemptible;
}

Quantity Gang::ShareOf(const fit::Pod& pod, std::string_view resource) const {
  if (!IsScheduled(pod)) return {};
  const Field annotations = pod.role->pod["metadata"]["annotations"];
  const std::optional<Quantity> fraction =
      resource == kNvidiaGpu ? Quantity::Read(annotations["gpu-fraction"]) : std::nullopt;
  if (!fraction || *fraction <= Quantity()) return AmountIn(pod.requests, resource);
  return *fraction *
         std::max<int64_t>(Quantity::Read(annotations["gpu-fraction-num-devices"]).value_or(Quantity(1)).units(), 1);
}

fit::Demand Gang::LargestDemand(std::string_view resource) const {
  std::vector<Stage> stages = at_.plan.stages;
  // A batch Job's pods could run in waves, unless it has KAI start several together.
  const Field least = at_.job.root["metadata"]["annotations"][kMinMemberAnnotation];
  if (least && at_.kind.info().type() == kBatchJobType && !stages.empty())
    stages.front().total = std::min(Quantity::Read(least).value_or(Quantity()).units(), first_->role->replicas);
  const auto share = [&](const fit::Pod& pod) { return ShareOf(pod, resource); };
  fit::Demand largest(at_.pods, {.counts = std::vector<int64_t>(at_.job.roles.size())}, share);
  for (const Stage& stage : stages) {
    if (fit::Demand demand(at_.pods, stage, share); demand.total() > largest.total()) largest = std::move(demand);
  }
  return largest;
}

std::optional<Gang::Fault> Gang::FindFault() const {
  if (!absent_.empty() && queues_.empty()) {
    return Fault{
        true,
        fmt::format("KAI's queue {} does not exist, and KAI schedules none of the job's pods until it does",
                    Quote(queue_)),
        at_.cluster.Suggest(kQueues, /*local=*/false, queue_,
                            fmt::format("set the label {} to one from `kubectl get {}`", kQueueLabel, kQueues))};
  }
  if (!absent_.empty()) {
    return Fault{true,
                 fmt::format("KAI's queue {} is below {}, which does not exist, so KAI schedules nothing from it",
                             Quote(queue_), Quote(absent_)),
                 "use another queue, or tell the platform team"};
  }
  if (queues_.empty()) return std::nullopt;
  const auto tree = QueueTree::Of(at_.cluster.context(), kQueues);
  if (tree->ChildrenOf(queue_).empty()) return std::nullopt;
  return Fault{
      false,
      fmt::format("KAI's queue {} has children, and KAI schedules only from a queue that has none", Quote(queue_)),
      "use one below it: " + SomeOf(tree->ChildrenOf(queue_))};
}

std::optional<Excess> Gang::FindExcess(bool as_it_is) const {
  if (queues_.empty()) return std::nullopt;
  const bool is_preemptible = IsPreemptible();
  for (const Limited& limited : kLimited) {
    const fit::Demand demand = LargestDemand(limited.resource);
    if (demand.total() == Quantity()) continue;
    for (const Field& queue : queues_) {
      for (const bool is_quota : {false, true}) {
        const Field written = queue["spec"]["resources"][limited.key][is_quota ? "quota" : "limit"];
        const std::optional<Quantity> bound = ReadBound(written, limited);
        if (!bound || (is_quota && is_preemptible)) continue;
        const Field allocated = queue["status"][is_quota ? "allocatedNonPreemptible" : "allocated"];
        const Quantity used = as_it_is ? AmountIn(ResourceList(allocated), limited.resource) : Quantity();
        if (demand.total() + used <= *bound) continue;
        return Excess{fit::NameOf(queue),
                      limited.resource,
                      demand.total(),
                      demand.Terms(),
                      demand.Culprit(limited.resource),
                      *bound,
                      used,
                      is_quota,
                      written.exists(),
                      demand.size_varies()};
      }
    }
  }
  return std::nullopt;
}

std::string Gang::Describe(const Excess& excess) const {
  const char* bound = excess.is_quota ? "quota" : "limit";
  return fmt::format("the job needs {} at once ({}){}, and KAI's queue {}{} {}",
                     Measure(excess.needed, excess.resource), excess.terms,
                     excess.is_quota ? " that cannot be preempted" : "", Quote(excess.queue),
                     excess.queue == queue_ ? "" : fmt::format(", above {},", Quote(queue_)),
                     excess.is_stated ? fmt::format("has a {} of {}", bound, excess.bound.str())
                                      : fmt::format("states no {} for that, which to KAI is 0", bound));
}

std::string Gang::FixFor(const Excess& excess) {
  if (excess.is_quota) return "give the job a priority below 100, make it smaller, or use a queue with more quota";
  return excess.is_stated ? "make the job smaller, or use a queue with a higher limit"
                          : "have that limit set, to -1 for none, or use another queue";
}

}  // namespace jobgate::kai
