#include "diagnose/inventory/live_family.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "diagnose/evidence/job_pod.h"
#include "diagnose/evidence_types.h"
#include "diagnose/job_state.h"
#include "kube/client/live_view.h"
#include "kube/client/watched_view.h"
#include "kube/names.h"

namespace jobgate {
namespace {

// The API server goes through all of a namespace's events for each query.
constexpr size_t kMostEventQueries = 6;

// Empty if the kind has no such label, or the name is too long for one.
std::string ByPodLabel(const Kind& kind, std::string_view name) {
  const std::string_view label = kind.info().pod_label;
  return label.empty() || name.size() > kMaxLabelLength ? "" : fmt::format("{}={}", label, name);
}

// A Deployment's ReplicaSets and pods have the labels that it selects, and none with its name.
std::string ByLabelsOfJob(const Kind& kind, const Workload& job) {
  if (kind.info().is_training) return ByPodLabel(kind, job.name);
  std::vector<std::string> labels;
  for (const auto [key, value] : job.root["spec"]["selector"]["matchLabels"].members())
    labels.push_back(fmt::format("{}={}", key, value.text()));
  return Join(labels, ",");
}

// Only then are the Events of all the namespace's pods worth reading.
bool MayHaveLostPods(const Kind& kind, const Workload& job, const JobFamily& family) {
  if (kind.lifecycle() == nullptr || !kind.lifecycle()->OperatorHasReported(job)) return false;
  const State state = StateOf(kind, job).state;
  if (state == State::kSucceeded) return false;
  const stuck::Evidence evidence(kind, job, family, {state});
  const auto is_pending = [](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled(); };
  return state == State::kFailed || evidence.lacks_pods() || std::ranges::any_of(evidence.pods, is_pending);
}

}  // namespace

LiveFamily::LiveFamily(Client& client, const Catalog& catalog, const Kind& kind, const Workload& job,
                       FamilySearch search)
    : client_(&client),
      catalog_(&catalog),
      kind_(&kind),
      job_(&job),
      search_(search),
      types_(FamilyTypes(catalog, kind)) {
  owners_.emplace(job.root["metadata"]["uid"].text());
  for (const std::string& resource : ResourcesOf(types_)) {
    if (resource != kPodType.plural) ReadChildren(resource);
  }
  Regather();
  ReadPods();
  Regather();
  types_.push_back(EventType());
  ReadEvents();
  Regather();
}

void LiveFamily::Regather() {
  OwnerIndex index(store_);
  family_ = std::make_unique<JobFamily>(FamilyTypes(*catalog_, *kind_), QueueSystems(), *job_, index);
}

size_t LiveFamily::Found(const std::string& resource) const {
  return store_.List(resource, job_->namespace_name).objects.size();
}

bool LiveFamily::Read(const std::string& resource, const Query& query) {
  if (failure_ || forbidden_.contains(resource)) return false;
  for (const StoredType& type : types_) {
    if (type.resource() != resource) continue;
    const auto keep = [&](std::shared_ptr<const StoredObject> packed) {
      if (resource == kPodType.plural && !owners_.contains(packed->owner)) return;
      if (resource != kPodType.plural && resource != kEvents)
        owners_.emplace(Tree(packed->Read()).root()["metadata"]["uid"].text());
      store_.Put(resource, std::move(packed));
    };
    const Selection selection{.resource = ResourceOf(type),
                              .namespace_name = std::string(job_->namespace_name),
                              .field_selector = query.fields,
                              .label_selector = query.labels};
    const Response response = search_.watched != nullptr
                                  ? search_.watched->Select(type, selection, keep)
                                  : List(*client_, selection, [&](const Cell& object) { keep(Pack(type, object)); });
    if (response.ok()) return true;
    // The API server checks rights before it looks for the resource, and most clusters lack most queue systems.
    const bool may_be_unserved = response.status == 403 && search_.watched == nullptr;
    if (response.status == 404 || (may_be_unserved && !MayBeServed(*client_, type))) continue;
    if (response.status == 403) {
      forbidden_.insert(resource);
    } else {
      failure_ = response;
    }
    return false;
  }
  return true;  // The cluster has no such resource, so the job has no such object.
}

void LiveFamily::ReadChildren(const std::string& resource) {
  const ChildInfo* namesake = kind_->info().namesake();
  const bool is_cached = search_.cached != nullptr && search_.cached->Knows(resource);
  const std::vector<Field> cached = is_cached ? search_.cached->Of(resource) : std::vector<Field>();
  size_t wanted = is_cached ? cached.size() : 1;
  const QueueSystem* system = SystemOfGroups(QueueSystems(), resource);
  Query query;
  if (cached.size() == 1) {
    query.fields = fmt::format("metadata.name={}", cached[0]["metadata"]["name"].text());
  } else if (namesake != nullptr && namesake->type.resource() == resource) {
    query.fields = "metadata.name=" + job_->name;
  } else if (system == nullptr) {
    query.labels = ByLabelsOfJob(*kind_, *job_);
  } else if (const QueueSystemInfo& info = system->info(); !info.group_uid_label.empty()) {
    query.labels = fmt::format("{}={}", info.group_uid_label, job_->root["metadata"]["uid"].text());
    if (!is_cached && !job_->labels[info.queue_label] && !job_->suspend.is_true()) wanted = 0;
  }
  bool whole = (is_cached && cached.empty()) || Read(resource, query);
  if (whole && !query.labels.empty() && Found(resource) < wanted && search_.beyond_labels) whole = Read(resource, {});
  if (whole) store_.MarkComplete(resource, job_->namespace_name);
}

void LiveFamily::ReadPods() {
  constexpr size_t kMostSelectors = 4;
  const std::string pods(kPodType.plural);
  if (kind_->info().type() == kPodType) return store_.MarkComplete(pods, job_->namespace_name);
  std::vector<std::string> selectors = {ByLabelsOfJob(*kind_, *job_)};
  // A job whose pods do not bear its name has children whose names they bear.
  if (selectors[0].empty()) {
    for (const JobFamily::Member& member : family_->members()) {
      const Kind* child = catalog_->Find(member.object["apiVersion"].text(), member.object["kind"].text());
      if (child != nullptr) selectors.push_back(ByPodLabel(*child, member.name()));
    }
  }
  std::erase(selectors, "");
  // One list of the namespace takes the place of many.
  if (selectors.size() > kMostSelectors) selectors.assign(1, "");
  bool whole =
      std::ranges::all_of(selectors, [&](const std::string& labels) { return Read(pods, {.labels = labels}); });

  int64_t wanted = 0;
  if (search_.cached != nullptr && search_.cached->Knows(pods)) {
    wanted = std::ssize(search_.cached->Of(pods));
  } else if (Found(pods) == 0 && !job_->suspend.is_true()) {
    wanted = 1;
  }
  if (whole && std::cmp_less(Found(pods), wanted) && search_.beyond_labels) whole = Read(pods, {});
  if (whole) store_.MarkComplete(pods, job_->namespace_name);
}

void LiveFamily::ReadEvents() {
  const std::string events(kEvents);
  // The first are always asked about by name. Of the others, only Warnings matter much.
  std::set<std::string_view> first = {job_->name};
  std::set<std::string_view> others;
  std::set<bool> sampled;
  for (const JobFamily::Member& member : family_->members()) {
    if (member.is_made_by_queue() || member.name() == job_->name) continue;
    if (member.resource != kPodType.plural) {
      (member.group_of != nullptr && first.size() < kMostEventQueries ? first : others).insert(member.name());
      continue;
    }
    const JobPod pod(member, *family_, *job_);
    if (!pod.is_live() || (pod.phase == "Running" && pod.condition("Ready")["status"].text() != "False")) continue;
    if (sampled.insert(pod.is_scheduled()).second) {
      first.insert(pod.name);
    } else if (pod.is_scheduled()) {
      others.insert(pod.name);
    }
  }
  // A provisioner tells of its work in Normal events, so one claim is asked about by name.
  for (const auto& [claim, told] : family_->claims()) {
    if (!sampled.empty()) (claim == family_->claims().begin()->first ? first : others).insert(claim.second);
  }
  bool whole = true;
  if (first.size() + others.size() <= kMostEventQueries) {
    first.merge(others);
  } else if (search_.all_events) {
    first.clear();
    whole = Read(events, {});
  } else {
    whole = Read(events, {.fields = "type=Warning"});
  }
  for (const std::string_view name : first)
    whole = whole && Read(events, {.fields = fmt::format("involvedObject.name={}", name)});
  if (whole && !search_.all_events && MayHaveLostPods(*kind_, *job_, *family_)) {
    whole = Read(events,
                 {.fields = "involvedObject.kind=Pod,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Killing"});
  }
  if (whole) store_.MarkComplete(events, job_->namespace_name);
}

}  // namespace jobgate
