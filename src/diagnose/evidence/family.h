#pragma once

#include <list>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "queues/queue_system.h"

namespace jobgate {

inline constexpr std::string_view kEvents = "events";
// The source.component of jobgate's own Events.
inline constexpr std::string_view kEventSource = "jobgate";

// Finds a Context's objects by their owner. Each resource is listed once for a namespace, so that many jobs cost no
// more than one. For one thread.
class OwnerIndex {
 public:
  using Objects = std::span<const StoredObject* const>;

  // Borrows `source`.
  explicit OwnerIndex(const Context& source) : source_(&source) {}

  // `owner` is as in StoredObject. The objects last as long as the index.
  Objects OwnedBy(const std::string& resource, std::string_view namespace_name, std::string_view owner);
  // The owners that start so, in order.
  std::vector<std::string_view> OwnersStartingWith(const std::string& resource, std::string_view namespace_name,
                                                   std::string_view prefix);
  bool Has(const std::string& resource, std::string_view namespace_name, std::string_view name);
  bool IsComplete(const std::string& resource, std::string_view namespace_name);

 private:
  struct OwnedObjects {
    Listing listing;
    std::map<std::string_view, std::vector<const StoredObject*>> by_owner;
  };
  const OwnedObjects& IndexOf(const std::string& resource, std::string_view namespace_name);

  const Context* source_;
  std::map<std::pair<std::string, std::string>, OwnedObjects> indexes_;
};

// What a job owns, directly or not, and the events about all of that. Names are reused, so it goes by uid.
class JobFamily {
 public:
  struct Member {
    std::string resource;
    Field object;
    std::string owner_uid;
    const QueueSystem* group_of = nullptr;  // Set if it is what waits in that system's queue.

    // A system that suspends jobs makes their groups itself, so those are no trace of the operator.
    bool is_made_by_queue() const { return group_of != nullptr && group_of->info().suspends_jobs; }
    std::string_view name() const { return object["metadata"]["name"].text(); }
    std::string_view uid() const { return object["metadata"]["uid"].text(); }
  };

  using ClaimEvents = std::map<std::pair<std::string_view, std::string>, std::vector<Field>>;

  // `types` are those that the job may own.
  JobFamily(std::span<const StoredType> types, QueueSystemList queue_systems, const Workload& job, OwnerIndex& index);
  // A copy's Fields would still point into the original.
  JobFamily(const JobFamily&) = delete;
  JobFamily& operator=(const JobFamily&) = delete;

  // Those that were looked for.
  const std::vector<std::string>& resources() const { return resources_; }
  // Owners come before what they own.
  const std::vector<Member>& members() const { return members_; }
  std::vector<Field> Of(std::string_view resource) const;
  // About the job or a member, oldest first. jobgate's own are left out.
  std::span<const Field> EventsAbout(const Field& object) const;
  // The same, about a claim that one of its pods names. `kind` is "PersistentVolumeClaim" or "ResourceClaim".
  std::span<const Field> EventsAboutClaim(std::string_view kind, std::string_view name) const;
  // The claims that its pods name, by kind and name, whether or not they exist.
  const ClaimEvents& claims() const { return claims_; }
  // About pods that are gone, and were named as the job's are; oldest first. Only the name ties one to the job.
  std::span<const Field> events_of_gone_pods() const { return events_of_gone_pods_; }
  // The latest Event in which jobgate's server has called the job stuck; nowhere if there is none.
  const Field& stuck_event() const { return stuck_event_; }
  // Whether it has all that there are. If not, that it has none proves nothing.
  bool Knows(std::string_view resource) const { return complete_.contains(resource); }

 private:
  void AddEventsAbout(const Field& object, std::string_view namespace_name, OwnerIndex& index);
  void AddEventsOfGonePods(const Workload& job, OwnerIndex& index);
  void AddClaimsOf(const Field& pod, std::string_view namespace_name, OwnerIndex& index);

  std::vector<std::string> resources_;
  std::list<Tree> kept_;
  std::vector<Member> members_;
  std::map<const Cell*, std::vector<Field>> events_;
  ClaimEvents claims_;
  std::vector<Field> events_of_gone_pods_;
  Field stuck_event_;
  std::set<std::string, std::less<>> complete_;
};

// The resources of `types`, each once.
std::vector<std::string> ResourcesOf(std::span<const StoredType> types);

// When an Event last happened.
Time TimeOfEvent(const Field& event);

// How often it has happened.
int64_t CountOfEvent(const Field& event);

// "Pod/asr-worker-0".
std::string ReferenceTo(const Field& object);

}  // namespace jobgate
