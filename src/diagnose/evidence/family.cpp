#include "diagnose/evidence/family.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "job/kind/lifecycle.h"

namespace jobgate {
namespace {

// Says whether an operator would give this name to a pod, after that of the job or of one of its children.
bool IsTailOfPodName(std::string_view tail, const std::set<std::string, std::less<>>& roles) {
  static const RE2 kIndexesAndSuffix(R"((worker-)?(\d+-){0,3}(\d+|[bcdfghjklmnpqrstvwxz2456789]{5}))");
  if (roles.contains(tail) || RE2::FullMatch(tail, kIndexesAndSuffix)) return true;
  for (size_t dash = tail.find('-'); dash != std::string_view::npos; dash = tail.find('-', dash + 1)) {
    if (roles.contains(tail.substr(0, dash)) && RE2::FullMatch(tail.substr(dash + 1), kIndexesAndSuffix)) return true;
  }
  return false;
}

}  // namespace

const OwnerIndex::OwnedObjects& OwnerIndex::IndexOf(const std::string& resource, std::string_view namespace_name) {
  const auto [owned, is_new] = indexes_.try_emplace({resource, std::string(namespace_name)});
  if (is_new) {
    owned->second.listing = source_->List(resource, namespace_name);
    for (const auto& object : owned->second.listing.objects) {
      if (!object->owner.empty()) owned->second.by_owner[object->owner].push_back(object.get());
    }
  }
  return owned->second;
}

OwnerIndex::Objects OwnerIndex::OwnedBy(const std::string& resource, std::string_view namespace_name,
                                        std::string_view owner) {
  const OwnedObjects& owned = IndexOf(resource, namespace_name);
  const auto found = owned.by_owner.find(owner);
  return found == owned.by_owner.end() ? Objects() : Objects(found->second);
}

std::vector<std::string_view> OwnerIndex::OwnersStartingWith(const std::string& resource,
                                                             std::string_view namespace_name, std::string_view prefix) {
  const OwnedObjects& owned = IndexOf(resource, namespace_name);
  std::vector<std::string_view> owners;
  for (auto at = owned.by_owner.lower_bound(prefix); at != owned.by_owner.end() && at->first.starts_with(prefix); ++at)
    owners.push_back(at->first);
  return owners;
}

bool OwnerIndex::Has(const std::string& resource, std::string_view namespace_name, std::string_view name) {
  const auto name_of = [](const auto& object) { return std::string_view(object->name); };
  return std::ranges::binary_search(IndexOf(resource, namespace_name).listing.objects, name, {}, name_of);
}

bool OwnerIndex::IsComplete(const std::string& resource, std::string_view namespace_name) {
  return IndexOf(resource, namespace_name).listing.complete;
}

JobFamily::JobFamily(std::span<const StoredType> types, QueueSystemList queue_systems, const Workload& job,
                     OwnerIndex& index)
    : resources_(ResourcesOf(types)) {
  std::vector<std::string_view> owners = {job.root["metadata"]["uid"].text()};
  // A Pod that is a job by itself is its only pod.
  const bool is_pod = job.root["kind"].text() == kPodType.kind;
  if (is_pod) members_.push_back({std::string(kPodType.plural), job.root});
  // Anyone can write an owner reference, so they may form a ring.
  std::set<std::string_view> seen(owners.begin(), owners.end());
  for (size_t next = 0; next < owners.size(); ++next) {
    const std::string_view owner = owners[next];
    for (const std::string& resource : resources_) {
      if (is_pod && resource == kPodType.plural) continue;
      for (const StoredObject* stored : index.OwnedBy(resource, job.namespace_name, owner)) {
        Member member{resource, kept_.emplace_back(stored->Read()).root(), stored->owner};
        if (resource != kPodType.plural) member.group_of = SystemOfGroups(queue_systems, resource);
        if (!member.uid().empty() && seen.insert(member.uid()).second) owners.push_back(member.uid());
        members_.push_back(std::move(member));
      }
    }
  }
  AddEventsAbout(job.root, job.namespace_name, index);
  for (const Member& member : members_) {
    AddEventsAbout(member.object, job.namespace_name, index);
    if (member.resource == kPodType.plural) AddClaimsOf(member.object, job.namespace_name, index);
  }
  if (!is_pod) AddEventsOfGonePods(job, index);
  for (const std::string& resource : resources_) {
    if (index.IsComplete(resource, job.namespace_name)) complete_.insert(resource);
  }
  if (index.IsComplete(std::string(kEvents), job.namespace_name)) complete_.emplace(kEvents);
}

void JobFamily::AddEventsAbout(const Field& object, std::string_view namespace_name, OwnerIndex& index) {
  const Field metadata = object["metadata"];
  // A forged Event could give any other time, and so outlast the server's next.
  const auto created = [](const Field& event) { return event["metadata"]["creationTimestamp"].text(); };
  std::vector<Field> events;
  for (const StoredObject* stored : index.OwnedBy(std::string(kEvents), namespace_name, metadata["name"].text())) {
    const Field event = kept_.emplace_back(stored->Read()).root();
    const Field about = event["involvedObject"];
    const bool same = about["uid"] && metadata["uid"] ? about["uid"].text() == metadata["uid"].text()
                                                      : about["kind"].text() == object["kind"].text();
    if (!same) continue;
    if (event["source"]["component"].text() != kEventSource) {
      events.push_back(event);
    } else if (event["reason"].text() == kStuckReason && created(event) >= created(stuck_event_)) {
      stuck_event_ = event;
    }
  }
  std::ranges::stable_sort(events, {}, TimeOfEvent);
  if (!events.empty()) events_[&object.cell()] = std::move(events);
}

void JobFamily::AddEventsOfGonePods(const Workload& job, OwnerIndex& index) {
  const std::string events(kEvents);
  const std::vector<std::string_view> names = index.OwnersStartingWith(events, job.namespace_name, job.name + "-");
  if (names.empty()) return;
  std::set<std::string, std::less<>> roles;
  for (const Role& role : job.roles) roles.insert(Lower(role.name));
  std::set<std::string_view> makers = {job.name};
  std::set<std::string_view> pod_uids;
  std::set<std::string_view> pod_names;
  for (const Member& member : members_) {
    if (member.resource == kPodType.plural) pod_uids.insert(member.uid());
    (member.resource == kPodType.plural ? pod_names : makers).insert(member.name());
  }
  const auto is_named_as_ours = [&](std::string_view name) {
    for (size_t dash = job.name.size(); dash != std::string_view::npos; dash = name.find('-', dash + 1)) {
      if (makers.contains(name.substr(0, dash)) && IsTailOfPodName(name.substr(dash + 1), roles)) return true;
    }
    return false;
  };
  const Time created = ParseTime(job.root["metadata"]["creationTimestamp"].text()).value_or(Time());
  for (const std::string_view name : names) {
    if (!is_named_as_ours(name)) continue;
    if (!pod_names.contains(name) && index.Has(std::string(kPodType.plural), job.namespace_name, name)) continue;
    for (const StoredObject* stored : index.OwnedBy(events, job.namespace_name, name)) {
      const Field event = kept_.emplace_back(stored->Read()).root();
      const Field about = event["involvedObject"];
      const bool is_there = about["uid"] ? pod_uids.contains(about["uid"].text()) : pod_names.contains(name);
      if (about["kind"].text() == kPodType.kind && !is_there && TimeOfEvent(event) >= created) {
        events_of_gone_pods_.push_back(event);
      } else {
        kept_.pop_back();
      }
    }
  }
  std::ranges::stable_sort(events_of_gone_pods_, {}, TimeOfEvent);
}

void JobFamily::AddClaimsOf(const Field& pod, std::string_view namespace_name, OwnerIndex& index) {
  const auto add = [&](std::string_view kind, std::string name) {
    if (name.empty()) return;
    const auto [claim, is_new] = claims_.try_emplace({kind, std::move(name)});
    if (!is_new) return;
    for (const StoredObject* stored : index.OwnedBy(std::string(kEvents), namespace_name, claim->first.second)) {
      const Field event = kept_.emplace_back(stored->Read()).root();
      if (event["involvedObject"]["kind"].text() == kind) claim->second.push_back(event);
    }
    std::ranges::stable_sort(claim->second, {}, TimeOfEvent);
  };
  for (const Field volume : pod["spec"]["volumes"].items()) {
    add("PersistentVolumeClaim", volume["ephemeral"]
                                     ? fmt::format("{}-{}", pod["metadata"]["name"].text(), volume["name"].text())
                                     : std::string(volume["persistentVolumeClaim"]["claimName"].text()));
  }
  for (const Field& claims : {pod["spec"]["resourceClaims"], pod["status"]["resourceClaimStatuses"]}) {
    for (const Field claim : claims.items()) add("ResourceClaim", std::string(claim["resourceClaimName"].text()));
  }
}

std::span<const Field> JobFamily::EventsAboutClaim(std::string_view kind, std::string_view name) const {
  const auto found = claims_.find({kind, std::string(name)});
  return found == claims_.end() ? std::span<const Field>() : found->second;
}

std::vector<Field> JobFamily::Of(std::string_view resource) const {
  std::vector<Field> objects;
  for (const Member& member : members_) {
    if (member.resource == resource) objects.push_back(member.object);
  }
  return objects;
}

std::span<const Field> JobFamily::EventsAbout(const Field& object) const {
  const auto found = events_.find(&object.cell());
  return found == events_.end() ? std::span<const Field>() : found->second;
}

std::vector<std::string> ResourcesOf(std::span<const StoredType> types) {
  std::vector<std::string> resources;
  for (const StoredType& type : types) {
    if (std::ranges::count(resources, type.resource()) == 0) resources.push_back(type.resource());
  }
  return resources;
}

Time TimeOfEvent(const Field& event) {
  Time latest;
  for (const Field& field : {event["lastTimestamp"], event["eventTime"], event["series"]["lastObservedTime"]}) {
    latest = std::max(latest, ParseTime(field.text()).value_or(Time()));
  }
  return latest != Time() ? latest : ParseTime(event["metadata"]["creationTimestamp"].text()).value_or(Time());
}

int64_t CountOfEvent(const Field& event) {
  return std::max({int64_t{1}, event["count"].integer().value_or(1), event["series"]["count"].integer().value_or(1)});
}

std::string ReferenceTo(const Field& object) {
  return Printable(fmt::format("{}/{}", object["kind"].text(), object["metadata"]["name"].text()));
}

}  // namespace jobgate
