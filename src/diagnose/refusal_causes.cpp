#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/evidence/evidence.h"
#include "diagnose/warnings.h"
#include "job/start_plan.h"
#include "kube/pod.h"
#include "kube/quantity.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

// Says whether the job does no work, and so frees nothing, until it has all its pods.
bool NeedsAllItsPods(const Evidence& evidence) {
  if (evidence.kind.lifecycle()->RunsInStages(evidence.job)) return false;
  const StartPlan plan = evidence.kind.Plan(evidence.job);
  return !plan.stages.empty() && std::ranges::all_of(plan.stages, [&](const Stage& stage) {
    const int64_t counted = std::reduce(stage.counts.begin(), stage.counts.end(), int64_t{0}, SaturatingAdd);
    return std::max(counted, stage.total) >= evidence.wanted_pods;
  });
}

constexpr std::string_view kCountOf = "count/";

bool IsCountOfChildren(std::string_view key) { return key.starts_with(kCountOf) && key != "count/pods"; }

// Returns what the job's pods or children take of one of a ResourceQuota's keys. Their limits are not counted.
Quantity TakenByOwnPods(const Evidence& evidence, std::string_view key) {
  constexpr std::string_view kRequests = "requests.";
  if (key.starts_with(kRequests)) key.remove_prefix(kRequests.size());
  if (IsCountOfChildren(key)) return Quantity(std::ssize(evidence.family.Of(key.substr(kCountOf.size()))));
  Quantity taken;
  for (const JobPod& pod : evidence.pods) {
    if (!pod.is_live()) continue;
    taken = taken + (Contains({"pods", "count/pods"}, key) ? Quantity(1) : PodRequests(PodSpec(pod.root["spec"]))[key]);
  }
  return taken;
}

// The message goes on "requested: pods=1,cpu=2, used: pods=4,cpu=8, limited: pods=4,cpu=8".
void WeighQuota(const Evidence& evidence, std::string_view message, Cause& cause) {
  cause.subject = SaidAfter(message, Sign::kQuotaFollows, ",");
  cause.fix = "ask for less, or have the ResourceQuota raised";
  // The quota may have changed since. If it can be read, cluster/quota also weighs the job as a whole.
  const Lookup quota = evidence.job.context->Find({kResourceQuotas, evidence.job.namespace_name, cause.subject});
  const ResourceList hard = quota.object ? ResourceList(Tree(*quota.object).root()["spec"]["hard"]) : ResourceList();
  const bool needs_all = NeedsAllItsPods(evidence);
  const std::string limits = fmt::format(",{}", SaidAfter(message, Sign::kQuotaLimitFollows, " "));
  for (const std::string_view entry : Split(SaidAfter(message, Sign::kQuotaRequestFollows, " "), ',')) {
    const size_t equals = entry.find('=');
    if (equals == std::string_view::npos) continue;
    const std::string_view key = entry.substr(0, equals);
    const std::optional<Quantity> asked = Quantity::Parse(entry.substr(equals + 1));
    const std::optional<Quantity> limit =
        quota.object ? hard.Find(key) : Quantity::Parse(TextAfter(limits, fmt::format(",{}=", key), ","));
    if (!asked || !limit) continue;
    if (*asked > *limit) return;
    if (needs_all && (!quota.object || IsCountOfChildren(key)) && *asked + TakenByOwnPods(evidence, key) > *limit) {
      cause.message += "; the job itself takes the rest of that quota, and its pods wait for this one";
      cause.blame = Blame::kUnclear;
      return;
    }
  }
  cause.rule = kQuotaInUse;
  cause.root = CauseRoot{"ResourceQuota", std::string(evidence.job.namespace_name), cause.subject,
                         fmt::format("the ResourceQuota {} is used up", Quote(cause.subject))};
  cause.fix = "wait for other pods in the namespace to end, or have the ResourceQuota raised";
  cause.outlook = Outlook::kWaiting;
}

Field FieldThatNames(const Workload& job, std::string_view key, std::string_view name) {
  for (const Role& role : job.roles) {
    if (role.spec[key].text() == name) return role.spec[key];
  }
  return {};
}

// Says whether the message tells of a missing object that a pod names. If so, that object decides where it is known.
bool BlameReference(const Evidence& evidence, std::string_view message, Cause& cause) {
  const auto name_after = [message](Sign sign) {
    return Says(message, Sign::kNameNotFound) ? SaidAfter(message, sign, "\"") : std::string_view();
  };
  const struct {
    std::string_view kind;
    std::string_view key;
    std::string_view name;
    std::string_view resource;
  } references[] = {
      {"ServiceAccount", "serviceAccountName", name_after(Sign::kServiceAccountFollows), kServiceAccounts},
      {"PriorityClass", "priorityClassName", SaidAfter(message, Sign::kPriorityClassFollows, " "), kPriorityClasses},
      {"RuntimeClass", "runtimeClassName", name_after(Sign::kRuntimeClassFollows), kRuntimeClasses},
  };
  for (const auto& [kind, key, name, resource] : references) {
    if (name.empty()) continue;
    const Field written = FieldThatNames(evidence.job, key, name);
    cause.subject = fmt::format("{}/{}", kind, name);
    cause.fix = fmt::format("create the {} {}, or correct {}", kind, Quote(name), key);
    cause.field = PathInManifest(written);
    if (!Authorship::Of(evidence).Wrote(written)) cause.blame = Blame::kUnclear;
    const std::string_view where = resource == kServiceAccounts ? evidence.job.namespace_name : std::string_view();
    const Lookup found = evidence.job.context->Find({resource, where, name});
    cause.root = CauseRoot{std::string(kind), std::string(where), std::string(name),
                           fmt::format("the {} {} {} not exist", kind, Quote(name), found.object ? "did" : "does")};
    if (found.absent && written) cause.evidence = Basis::kObjects;
    if (found.object) {
      cause.fix = fmt::format("the {} exists by now; wait until the operator tries again", kind);
      cause.outlook = Outlook::kWaiting;
    }
    return true;
  }
  return false;
}

// Under exclusive placement, JobSet refuses a Job's other pods until its first has a node.
void ExcuseHeldFollower(const Evidence& evidence, const Field& job, const Field& event, Cause& cause) {
  const auto was_waiting = [&](const JobPod& pod) {
    if (!pod.is_live() || pod.owner_uid != job["metadata"]["uid"].text()) return false;
    return !pod.is_scheduled() || ScheduledAt(pod) >= TimeOfEvent(event) - kTimeToAnswer;
  };
  if (std::ranges::none_of(evidence.pods, was_waiting)) return;
  cause.rule = kWaitsForPeer;
  cause.subject = kHeldForLeader;
  cause.message = fmt::format("JobSet holds back the other pods of {} until their leader has a node", ReferenceTo(job));
  cause.fix = "see the cause of the leader; once that has a node, the others follow within a minute or so";
  cause.outlook = Outlook::kWaiting;
  cause.blame = Blame::kNobody;
}

bool IsOfValidation(std::string_view reason) { return Mentions(reason, "Validation") || reason.starts_with("Invalid"); }

Cause CauseOfRefusal(const Evidence& evidence, const Field& object, const Field& event) {
  const std::string_view message = event["message"].text();
  const bool is_job = &object.cell() == &evidence.job.root.cell();
  Cause cause{.rule = kRefused,
              .subject = Relay(event["reason"].text()),
              .message = fmt::format("{} cannot create what it needs: {}",
                                     is_job ? "the operator" : ReferenceTo(object), QuoteEvent(event)),
              .fix = "correct what the message names; if that is in the job, delete the job and create it again",
              .blame = Blame::kJob,
              .evidence = Basis::kMessage,
              .objects = {ReferenceTo(object)},
              .explains = {std::string(event["reason"].text())}};
  // These reasons say by themselves that another try is no use.
  if (IsOfValidation(event["reason"].text()) || event["reason"].text() == "PVCError") {
    cause.evidence = Basis::kObjects;
    cause.blame = Blame::kUnclear;
    return cause;
  }
  if (BlameReference(evidence, message, cause)) return cause;
  if (Says(message, Sign::kQuotaFollows)) {
    WeighQuota(evidence, message, cause);
    return cause;
  }
  if (Says(message, Sign::kViolatesPodSecurity)) {
    cause.subject = "PodSecurity";
    cause.fix = "give the pods the security settings that the message names, or use a namespace that allows them";
    return cause;
  }
  if (Says(message, Sign::kInvalid)) {
    cause.outlook = Outlook::kFinal;
    return cause;
  }
  cause.blame = Blame::kUnclear;
  if (Says(message, Sign::kLacksRight)) {
    cause.fix = "ask the platform team to give the operator that right";
    cause.root = CauseRoot{.kind = "Operator", .name = evidence.kind.info().resource()};
  } else if (Says(message, Sign::kNameIsTaken)) {
    cause.fix = "delete the object that has that name, or give the job another";
  } else if (Says(message, Sign::kWebhookIsDown)) {
    cause.fix = "ask the platform team to check that webhook";
    if (const std::string name = Relay(TextAfter(SaidAfter(message, Sign::kWebhookIsDown, ":"), "\"", "\""));
        !name.empty())
      cause.root = CauseRoot{
          .kind = "Webhook", .name = name, .message = fmt::format("the webhook {} does not answer", Quote(name))};
  } else if (Says(message, Sign::kQuotaIsUncounted)) {
    cause.fix = "wait until the new ResourceQuota has been counted";
    cause.outlook = Outlook::kWaiting;
  } else if (Says(message, Sign::kFollowerIsHeld)) {
    ExcuseHeldFollower(evidence, object, event, cause);
  } else if (!Says(message, Sign::kForbidden) && !Says(message, Sign::kDeniedByWebhook)) {
    cause.outlook = Outlook::kUnknown;
  }
  return cause;
}

// The pods are made all the same, and cannot find each other by name.
std::optional<Cause> RefusalOfService(const Evidence& evidence) {
  Field refusal;
  for (const Field& event : evidence.family.EventsAbout(evidence.job.root)) {
    const std::string_view reason = event["reason"].text();
    if (reason == "SuccessfulCreateService") refusal = {};
    if (reason == "FailedCreateService" && TellsOfRefusal(event) && !Says(event["message"].text(), Sign::kNameIsTaken))
      refusal = event;
  }
  if (!refusal) return std::nullopt;
  Cause cause = CauseOfRefusal(evidence, evidence.job.root, refusal);
  cause.blame = Blame::kUnclear;
  return cause;
}

}  // namespace

// Operators have no common reason for it, so the API server's own words count too.
bool TellsOfRefusal(const Field& event) {
  const std::string_view reason = event["reason"].text();
  const std::string_view message = event["message"].text();
  if (event["type"].text() != "Warning" || Mentions(reason, "Delete") || Says(message, Sign::kLostRace) ||
      Says(message, Sign::kRepeatsPodStatus)) {
    return false;
  }
  const auto is_said = [message](Sign sign) { return Says(message, sign); };
  return IsOfValidation(reason) ||
         MentionsAny(reason, {"FailedCreate", "FailedToCreate", "CreationFailed", "PVCError", "PodGroupError",
                              "PluginError"}) ||
         std::ranges::any_of(std::array{Sign::kForbidden, Sign::kInvalid, Sign::kDeniedByWebhook, Sign::kWebhookIsDown},
                             is_said);
}

std::optional<Cause> RefusalCause(const Evidence& evidence) {
  if (!evidence.lacks_pods()) return RefusalOfService(evidence);
  std::vector<Field> makers = {evidence.job.root};
  std::map<std::string_view, Time> latest_child;
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (member.resource != kPodType.plural) makers.push_back(member.object);
    if (member.is_made_by_queue()) continue;
    Time& made = latest_child[member.owner_uid];
    made = std::max(made, ParseTime(member.object["metadata"]["creationTimestamp"].text()).value_or(Time()));
  }
  Field latest;
  Field refused;
  Time made;
  // A follower that only waits must not hide another refusal.
  const auto weight = [](const Field& event) {
    return std::pair(!Says(event["message"].text(), Sign::kFollowerIsHeld), TimeOfEvent(event));
  };
  for (const Field& maker : makers) {
    const Time child = latest_child[maker["metadata"]["uid"].text()];
    Field own;
    for (const Field& event : evidence.family.EventsAbout(maker)) {
      // A controller whose cache lags makes again what it has just made.
      const bool raced =
          Says(event["message"].text(), Sign::kNameIsTaken) && TimeOfEvent(event) < child + kTimeToAnswer;
      if (TellsOfRefusal(event) && !raced) own = event;
    }
    // An Event outlasts what it tells of.
    if (!own || child > TimeOfEvent(own) + kTimeToAnswer || (latest && weight(own) < weight(latest))) continue;
    std::tie(latest, refused, made) = std::tie(own, maker, child);
  }
  if (!latest) return std::nullopt;
  Cause cause = CauseOfRefusal(evidence, refused, latest);
  // That child may have been the next try. A refusal that lasts is told of again.
  if (made >= TimeOfEvent(latest)) cause.blame = std::min(cause.blame, Blame::kUnclear);
  return cause;
}

}  // namespace jobgate::stuck
