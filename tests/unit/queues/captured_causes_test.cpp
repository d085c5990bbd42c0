// The queue systems' causes, on what the real programs wrote. See captured/README.md.
#include <gmock/gmock.h>

#include "base/text.h"
#include "diagnose/diagnosis.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/find_job.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "kube/store/snapshot.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

using testing::AnyOf;
using testing::HasSubstr;
using testing::Not;

struct Situation {
  const char* name;
  const char* cause;
  const char* words;
};

constexpr const char* kQueueWait = "stuck/queue-busy waiting";
constexpr const char* kTooSmall = "stuck/queue-too-small needs-action";
constexpr const char* kMismatch = "stuck/queue-mismatch needs-action";
constexpr const char* kInactive = "stuck/queue-stopped needs-action";
constexpr const char* kNoQueue = "stuck/queue-missing needs-action";
constexpr const char* kNotQueued = "stuck/no-workload needs-action";

constexpr Situation kSituations[] = {
    {"held-by-another-namespace", kQueueWait, "held by Job/hog in held-by-another-namespace-b (16 GPUs)"},
    {"lent-to-a-borrower", kQueueWait, "held by Job/hog in lent-to-a-borrower-b (16 GPUs)"},
    {"borrowed-quota-taken-back", kQueueWait,
     "preempted the job for Job/owner in borrowed-quota-taken-back-b, to take"},
    {"third-of-like-jobs", kQueueWait, "held by Job/hog (16 GPUs)"},
    {"partial-job-in-busy-queue", kQueueWait, "it needs 16 GPUs"},
    {"partial-job-too-large", kTooSmall, "the job needs 24 GPUs"},
    {"master-falls-to-workers-flavor", kQueueWait, "it needs 16 GPUs"},
    {"cohort-lends-too-little", kTooSmall, "at most 12 GPUs"},
    {"too-large-once-transformed", kTooSmall, "though it is idle"},
    {"busy-and-memory-is-ignored", kQueueWait, "insufficient unused quota"},
    {"behind-a-hopeless-job", kInactive, "stands behind Job/big in behind-a-hopeless-job-b"},
    {"behind-a-job-that-waits", kQueueWait, "Job/big is ahead of it"},
    {"queue-created-late-and-busy", kQueueWait, "held by Job/hog"},
    {"rack-node-cordoned", kQueueWait, "short of devices: rack-node-cordoned-1"},
    {"rack-held-outside-kueue", kQueueWait, "in use by Pod/notebook (1 GPU)"},
    {"rack-taint-not-tolerated", kMismatch, "nvidia.com/gpu:NoSchedule"},
    {"daemon-takes-the-last-cpu", kMismatch, "beside the pods of DaemonSets"},
    {"three-roles-for-two-racks", kMismatch, "though its nodes are idle"},
    {"topology-missing", kInactive, R"(lacks the Topology "gone")"},
    {"queue-drained", kInactive, R"(the LocalQueue "q" is stopped)"},
    {"check-without-controller", kInactive, "AdmissionCheckInactive"},
    {"check-asks-to-retry", "stuck/admission-check waiting", "tried again: out of stock"},
    {"namespace-not-selected", kMismatch, "namespaceSelector"},
    {"above-a-limit-range", kMismatch, "LimitRange"},
    {"claim-with-alternatives", kMismatch, "has firstAvailable"},
    {"device-class-not-mapped", kMismatch, "is not mapped"},
    {"priority-class-missing", kNotQueued, R"(the WorkloadPriorityClass "hihg" does not exist)"},
    {"pod-priority-class-missing", kNotQueued, R"(the PriorityClass "urgnet" does not exist)"},
    {"prebuilt-workload-missing", kNotQueued, R"(prebuilt Workload "pre")"},
    {"ran-out-of-time", "stuck/deactivated needs-action", "maximum execution time of 8 s"},
    {"requeued-while-nodes-are-busy", "stuck/requeued waiting", "(PodsReadyTimeout), and queues it again in 29m"},
    {"requeued-and-fits-no-node", "cluster/node needs-action", "needs 16 GPUs"},
    {"volcano-capability-in-use", kQueueWait, "Job/hog (16 GPUs)"},
    {"volcano-limits-above-capability", kTooSmall, "never gives more than 8"},
    {"volcano-parent-too-small", kTooSmall, R"("volcano-parent-too-small-top", above)"},
    {"volcano-parent-in-use", kQueueWait, "Job/hog in volcano-parent-in-use-b"},
    {"kai-queue-missing", kNoQueue, R"("kai-queue-missing" does not exist)"},
    {"kai-orphan-queue", kNoQueue, R"(below "gone")"},
    {"kai-parent-queue", kMismatch, "has children"},
    {"kai-above-ancestors-limit", kTooSmall, "has a limit of 8"},
    {"kai-above-quota-not-preemptible", kTooSmall, "has a quota of 4"},
    {"kai-cpu-limit-left-out", kTooSmall, "states no limit"},
    {"kai-limit-in-use", kQueueWait, "waits in KAI's queue"},
};

// A captured cluster, which a test may change before it asks.
class Replay : public Store {
 public:
  explicit Replay(std::string name)
      : snapshot(ParseJson(ProjectFile(fmt::format("tests/unit/queues/captured/{}.json", name)))),
        name_(std::move(name)),
        now_(ParseTime(snapshot.value("takenAt", "")).value_or(Time())) {
    snapshot.erase("takenAt");
  }

  Time Now() const override { return now_; }

  Replay& Hide(std::string_view kind, std::string_view plural) {
    std::erase_if(snapshot["items"].get_ref<Json::array_t&>(), [&](const Json& item) { return item["kind"] == kind; });
    std::erase_if(snapshot["complete"].get_ref<Json::array_t&>(),
                  [&](const Json& resource) { return resource.get<std::string>().starts_with(plural); });
    return *this;
  }

  Replay& HideOtherNamespaces() {
    std::erase_if(snapshot["items"].get_ref<Json::array_t&>(),
                  [&](const Json& item) { return item["metadata"].value("namespace", name_) != name_; });
    snapshot["namespaces"] = Json::array({name_});
    return *this;
  }

  Diagnosis AskAsUser() { return Ask(DiagnosisTypes(BuiltInCatalog()), Audience::kCaller); }

  // The server keeps no count of the quota in use.
  Diagnosis AskAsServer() {
    std::vector<StoredType> types = LookedUpTypes(BuiltInCatalog());
    for (const StoredType& type : DiagnosisTypes(BuiltInCatalog())) {
      if (FindType(types, type.api_version(), type.kind) == nullptr) types.push_back(type);
    }
    return Ask(types, Audience::kTenant);
  }

  Json snapshot;

 private:
  Diagnosis Ask(const std::vector<StoredType>& types, Audience audience) {
    ReadSnapshot(DumpJson(snapshot), name_, types, *this);
    const FoundJob found = FindJob(*this, BuiltInCatalog(), name_, "j");
    const Tree tree(found.object);
    const Workload job = found.kind->Read(tree.root(), name_, *this);
    OwnerIndex index(*this);
    const JobFamily family(FamilyTypes(BuiltInCatalog(), *found.kind), QueueSystems(), job, index);
    const PolicySet no_policies;
    const Settings settings{.policies = &no_policies};
    return Diagnose(*found.kind, job, family, &settings, audience);
  }

  std::string name_;
  Time now_;
};

std::string FirstOf(const Diagnosis& diagnosis) {
  const Cause& cause = diagnosis.causes.at(0);
  return fmt::format("{} {}", cause.rule, OutlookName(cause.outlook));
}

Outlook LabelOf(const Situation& situation) {
  return std::string_view(situation.cause).ends_with("waiting") ? Outlook::kWaiting : Outlook::kNeedsAction;
}

void ReplaceMessages(Json& value) {
  if (value.is_object() && value.contains("message"))
    value["message"] = "lorem ipsum " + std::to_string(HashText(value.value("message", "")));
  if (!value.is_structured()) return;
  for (Json& child : value) ReplaceMessages(child);
}

TEST(CapturedQueues, EachGetsItsCause) {
  for (const Situation& situation : kSituations) {
    SCOPED_TRACE(situation.name);
    const Diagnosis diagnosis = Replay(situation.name).AskAsUser();
    EXPECT_EQ(FirstOf(diagnosis), situation.cause);
    EXPECT_THAT(diagnosis.causes.at(0).message, HasSubstr(situation.words));
    EXPECT_FALSE(diagnosis.is_hopeless());
  }
  EXPECT_TRUE(Replay("kai-runs-above-its-quota").AskAsUser().causes.empty());
}

TEST(CapturedQueues, AWorkloadThatWasNeverTriedWaitsOnlyBehindOneThatWas) {
  const auto first = [](bool with_others, std::optional<int> counted, bool is_whole = true) {
    Replay replay("third-of-like-jobs");
    auto& items = replay.snapshot["items"].get_ref<Json::array_t&>();
    std::erase_if(items, [&](const Json& item) {
      const std::string name = item["metadata"]["name"];
      return !with_others && (name.starts_with("job-a-") || name.starts_with("job-b-"));
    });
    for (Json& item : items) {
      if (item["kind"] == "ClusterQueue") item["status"]["pendingWorkloads"] = counted ? Json(*counted) : Json();
    }
    return FirstOf((is_whole ? replay : replay.HideOtherNamespaces()).AskAsUser());
  };
  EXPECT_EQ(first(true, 3), kQueueWait);
  EXPECT_EQ(first(true, std::nullopt), kQueueWait);
  EXPECT_EQ(first(true, 2), "stuck/unknown unknown") << "Kueue has not even counted it";
  EXPECT_EQ(first(false, 1), "stuck/unknown unknown");
  EXPECT_EQ(first(false, 1, false), "stuck/unknown unknown");
  EXPECT_EQ(first(false, 3, false), kQueueWait) << "the others are in other namespaces";
}

TEST(CapturedQueues, ABusyQueueIsNoWaitForAJobThatFitsNoNode) {
  for (const char* name : {"held-by-another-namespace", "volcano-capability-in-use", "kai-limit-in-use"}) {
    Replay replay(name);
    for (Json& item : replay.snapshot["items"]) {
      if (item["kind"] != "Node") continue;
      for (const char* amounts : {"capacity", "allocatable"}) item["status"][amounts]["nvidia.com/gpu"] = "1";
    }
    const Diagnosis diagnosis = replay.AskAsUser();
    EXPECT_GE(diagnosis.causes.at(0).outlook, Outlook::kUnknown) << name;
    EXPECT_FALSE(diagnosis.is_hopeless()) << name;
  }
}

TEST(CapturedQueues, OtherWordsGiveTheSameOutlookOrUnknown) {
  for (const Situation& situation : kSituations) {
    Replay replay(situation.name);
    ReplaceMessages(replay.snapshot);
    const bool rests_on_words = Replay(situation.name).AskAsUser().causes.at(0).evidence == Basis::kMessage;
    EXPECT_THAT(replay.AskAsUser().causes.at(0).outlook,
                AnyOf(LabelOf(situation), rests_on_words ? Outlook::kUnknown : LabelOf(situation)))
        << situation.name;
  }
}

TEST(CapturedQueues, WhatCannotBeReadGivesNoWrongOutlook) {
  for (const Situation& situation : kSituations) {
    // Only the nodes show that its next try will end the same, and only the queue which flavor they must have.
    if (std::string_view(situation.name) == "requeued-and-fits-no-node") continue;
    Replay replay(situation.name);
    replay.Hide("ClusterQueue", "clusterqueues").Hide("Queue", "queues").Hide("Node", "nodes").HideOtherNamespaces();
    EXPECT_THAT(replay.AskAsUser().causes.at(0).outlook, AnyOf(LabelOf(situation), Outlook::kUnknown))
        << situation.name;
  }
}

TEST(CapturedQueues, TheServerLeavesAnOrdinaryWaitAloneAndNamesNoOtherNamespace) {
  for (const Situation& situation : kSituations) {
    SCOPED_TRACE(situation.name);
    const Diagnosis diagnosis = Replay(situation.name).AskAsServer();
    if (situation.cause == kQueueWait) {
      EXPECT_FALSE(diagnosis.in_trouble()) << Describe(diagnosis.causes.at(0));
    }
    EXPECT_THAT(diagnosis.causes.at(0).message, Not(HasSubstr(fmt::format(" in {}-b", situation.name))));
  }
}

TEST(CapturedQueues, HoldersThatCannotBeReadAreCounted) {
  for (const char* name : {"held-by-another-namespace", "lent-to-a-borrower"}) {
    EXPECT_THAT(Replay(name).HideOtherNamespaces().AskAsUser().causes.at(0).message,
                testing::EndsWith("the quota is held by 1 job of another namespace"));
  }
}

TEST(CapturedQueues, OurOwnSnapshotKeepsWhatTheCauseNeeds) {
  for (const Situation& situation : kSituations) {
    SCOPED_TRACE(situation.name);
    Replay live(situation.name);
    const Diagnosis before = live.AskAsUser();
    Replay taken(situation.name);
    taken.snapshot = TakeSnapshot(live, BuiltInCatalog(), {});
    const Diagnosis after = taken.AskAsUser();
    EXPECT_EQ(FirstOf(after), FirstOf(before));
  }
}

}  // namespace
}  // namespace jobgate::test
