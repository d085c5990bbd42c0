#include "engine/owners.h"

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>

#include "base/text.h"
#include "engine/mark.h"
#include "job/kind/selection.h"
#include "job/totals.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

constexpr size_t kMostOwnerSteps = 6;

using OwnerLookup = Lookup (Context::*)(const ObjectKey&) const;
using OwnerTest = std::function<bool(const Kind& kind, const Workload& owner)>;

// Whether `test` passes any of the child's owners, or of theirs. A Pod makes no pods, so it only leads to the next.
bool AnyOwner(const Catalog& catalog, const Workload& child, OwnerLookup look_up, const OwnerTest& test) {
  bool passed = false;
  std::deque<Tree> owners;
  for (Field object = child.root; owners.size() < kMostOwnerSteps;) {
    const Owner owner = OwnerOf(object);
    const Kind* named = owner ? catalog.FindInAnyVersion(owner.group, owner.kind) : nullptr;
    if (named == nullptr || !named->info().is_job) return passed;
    const Lookup found = (child.context->*look_up)({named->info().resource(), child.namespace_name, owner.name});
    if (!found.object) return passed;
    object = owners.emplace_back(found.object).root();
    const Kind* kind = catalog.Find(object["apiVersion"].text(), object["kind"].text());
    if (kind == nullptr || !owner.Is(object)) return passed;
    if (!passed && kind->info().type() != kPodType)
      passed = test(*kind, kind->Read(object, child.namespace_name, *child.context));
    if (passed && kind->info().is_training) return true;
  }
  // The owners may form a ring, in which each would hide behind the next.
  return false;
}

Gpus GpusAtPeak(const Workload& job) {
  GpuSum sum;
  for (const Role& role : job.roles) sum.Add(GpusOf(job, role), role.peak_replicas());
  return sum.total();
}

// The roles of `owner` that have room for the accelerators of one of the child's pods; none unless they also have room
// for all of its pods.
std::vector<const Role*> RolesWithRoom(const Kind& kind, const Workload& owner, const Workload& child) {
  // No limit has judged an owner that is not selected. A claim that its pods share is no room for each to have its own.
  if (!IsSelected(kind.info(), owner) || GpusAtPeak(owner) < GpusAtPeak(child)) return {};
  const Role& own = child.roles.front();
  const Gpus needed = GpusOf(child, own).total();
  std::vector<const Role*> roles;
  int64_t pods = 0;
  for (const Role& role : owner.roles) {
    // No limit has counted a template of which no pod is made.
    if (role.peak_replicas() == 0 || GpusOf(owner, role).total() < needed) continue;
    roles.push_back(&role);
    pods = SaturatingAdd(pods, role.peak_replicas());
  }
  if (pods < own.peak_replicas()) roles.clear();
  return roles;
}

bool HoldsNothing(const Workload& child) {
  return child.roles.front().peak_replicas() == 0 || child.root["metadata"]["deletionTimestamp"] ||
         Contains({"Succeeded", "Failed"}, child.root["status"]["phase"].text());
}

bool StillMakesPods(const Kind& kind, const Workload& owner) {
  return !ReadMark(kind, owner) &&
         (kind.lifecycle() == nullptr || !IsTerminal(kind.lifecycle()->ReadState(owner).state));
}

// A finding of a cap on resources has the cap's name, which may be a glob, at the end of its subject.
bool IsAboutExcess(const Finding& finding, const ResourceList& taken, const ResourceList& given) {
  if (!Contains({"policy/resources", "policy/pod-resources"}, finding.rule)) return false;
  const std::string_view cap = std::string_view(finding.subject).substr(finding.subject.rfind(' ') + 1);
  return std::ranges::any_of(
      taken, [&](const auto& entry) { return entry.second > given[entry.first] && MatchesGlob(cap, entry.first); });
}

}  // namespace

bool IsWithinKnownOwner(const Catalog& catalog, const Workload& child) {
  return AnyOwner(catalog, child, &Context::Find, [&child](const Kind& kind, const Workload& owner) {
    return HoldsNothing(child) || !RolesWithRoom(kind, owner, child).empty();
  });
}

bool IsWithinLiveOwner(const Catalog& catalog, const Workload& child) {
  return AnyOwner(catalog, child, &Context::Find, [&child](const Kind& kind, const Workload& owner) {
    return HoldsNothing(child) || (StillMakesPods(kind, owner) && !owner.root["metadata"]["deletionTimestamp"] &&
                                   !RolesWithRoom(kind, owner, child).empty());
  });
}

void ExcuseWhatOwnerAnswersFor(const Catalog& catalog, const Workload& child, Verdict& verdict) {
  const auto excuse = [&](const Kind& kind, const Workload& owner) {
    if (!StillMakesPods(kind, owner)) return false;
    const ResourceList taken = PodRequests(child.roles.front());
    std::optional<std::vector<Finding>> fewest;
    for (const Role* role : RolesWithRoom(kind, owner, child)) {
      const ResourceList given = PodRequests(*role);
      std::vector<Finding> left = verdict.findings;
      std::erase_if(left, [&](const Finding& finding) { return !IsAboutExcess(finding, taken, given); });
      if (!fewest || left.size() < fewest->size()) fewest = std::move(left);
    }
    if (fewest) verdict = {.decision = DecisionFor(*fewest), .findings = *fewest};
    return fewest && fewest->empty();
  };
  if (verdict.findings.empty() && verdict.patch.empty()) return;
  if (AnyOwner(catalog, child, &Context::Find, excuse)) return;
  // An operator may be quicker than the cache, which also lacks running pods and declared kinds. A warning is not worth
  // a call.
  if (std::ranges::any_of(verdict.findings, WouldStopJob) || !verdict.patch.empty())
    AnyOwner(catalog, child, &Context::Fetch, excuse);
}

}  // namespace jobgate
