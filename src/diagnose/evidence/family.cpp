#include "diagnose/evidence/family.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {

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

bool OwnerIndex::IsComplete(const std::string& resource, std::string_view namespace_name) {
  return IndexOf(resource, namespace_name).listing.complete;
}

JobFamily::JobFamily(std::span<const StoredType> types, QueueSystemList queue_systems, const Workload& job,
                     OwnerIndex& index)
    : resources_(ResourcesOf(types)) {
  std::vector<std::string_view> owners = {job.root["metadata"]["uid"].text()};
  // Anyone can write an owner reference, so they may form a ring.
  std::set<std::string_view> seen(owners.begin(), owners.end());
  for (size_t next = 0; next < owners.size(); ++next) {
    const std::string_view owner = owners[next];
    for (const std::string& resource : resources_) {
      for (const StoredObject* stored : index.OwnedBy(resource, job.namespace_name, owner)) {
        Member member{resource, kept_.emplace_back(stored->Parse()).tree.root(), stored->owner};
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
  for (const std::string& resource : resources_) {
    if (index.IsComplete(resource, job.namespace_name)) complete_.insert(resource);
  }
  if (index.IsComplete(std::string(kEvents), job.namespace_name)) complete_.emplace(kEvents);
}

void JobFamily::AddEventsAbout(const Field& object, std::string_view namespace_name, OwnerIndex& index) {
  const Field metadata = object["metadata"];
  std::vector<Field> events;
  for (const StoredObject* stored : index.OwnedBy(std::string(kEvents), namespace_name, metadata["name"].text())) {
    const Field event = kept_.emplace_back(stored->Parse()).tree.root();
    const Field about = event["involvedObject"];
    const bool same = about["uid"] && metadata["uid"] ? about["uid"].text() == metadata["uid"].text()
                                                      : about["kind"].text() == object["kind"].text();
    if (same && event["source"]["component"].text() != kEventSource) events.push_back(event);
  }
  std::ranges::stable_sort(events, {}, TimeOfEvent);
  if (!events.empty()) events_[&object.json()] = std::move(events);
}

void JobFamily::AddClaimsOf(const Field& pod, std::string_view namespace_name, OwnerIndex& index) {
  const auto add = [&](std::string_view kind, std::string name) {
    if (name.empty()) return;
    const auto [claim, is_new] = claims_.try_emplace({kind, std::move(name)});
    if (!is_new) return;
    for (const StoredObject* stored : index.OwnedBy(std::string(kEvents), namespace_name, claim->first.second)) {
      const Field event = kept_.emplace_back(stored->Parse()).tree.root();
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
  const auto found = events_.find(&object.json());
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
