#include <algorithm>

#include "base/text.h"
#include "diagnose/node_groups.h"
#include "diagnose/unscheduled.h"

namespace jobgate::stuck {
namespace {

using ScalingState = Scaling::State;

// Both autoscalers give a node up after 15 minutes, and then speak again.
constexpr std::chrono::minutes kTimeToAddANode{30};
// Karpenter leaves alone for three minutes what it could not launch, and tells a pod of that every five.
constexpr std::chrono::minutes kTimeBetweenLaunches{10};

bool IsFromKarpenter(const Field& event) {
  const std::string_view source =
      (event["source"]["component"] ? event["source"]["component"] : event["reportingComponent"]).text();
  return event["reason"].text() == "Nominated" ||
         (event["reason"].text() == "FailedScheduling" &&
          (source.starts_with("karpenter") || source.starts_with("eks-auto-mode") ||
           Says(event["message"].text(), Sign::kKarpenterGaveUp)));
}

bool IsFromAnAutoscaler(const Field& event) {
  return Contains({"TriggeredScaleUp", "NotTriggerScaleUp", "FailedScaleUp"}, event["reason"].text()) ||
         IsFromKarpenter(event);
}

// Karpenter gives a reason for each pool. Cluster Autoscaler starts each with the number of groups that it holds for.
bool SaysNoGroupFits(std::string_view message, bool is_karpenter) {
  if (is_karpenter)
    return std::ranges::all_of(Split(message, ';'),
                               [](std::string_view part) { return Says(part, Sign::kNoPoolFits); });
  int64_t reasons = 0;
  for (const std::string_view part : Split(message.substr(std::min(message.find(':'), message.size())), ',')) {
    const std::string_view reason = Trim(part.substr(part.starts_with(':') ? 1 : 0));
    if (reason.empty() || !IsDigit(reason.front())) continue;
    if (!Says(reason, Sign::kGroupDoesNotFit)) return false;
    ++reasons;
  }
  return reasons > 0;
}

ScalingState StateOfEvent(const Field& event, Time now) {
  if (Contains({"TriggeredScaleUp", "Nominated"}, event["reason"].text()))
    return now - TimeOfEvent(event) < kTimeToAddANode ? ScalingState::kAdding : ScalingState::kUnclear;
  const std::string_view message = event["message"].text();
  // A pool that is skipped is not tested for its fit, so one such reason outweighs all that say "never".
  if (Says(message, Sign::kPoolAtLimit)) return ScalingState::kAtLimit;
  if (Says(message, Sign::kCloudRefuses)) return ScalingState::kOverQuota;
  if (Says(message, Sign::kOutOfStock) || Says(message, Sign::kPoolBacksOff)) return ScalingState::kOutOfStock;
  return SaysNoGroupFits(message, IsFromKarpenter(event)) ? ScalingState::kNothingFits : ScalingState::kUnclear;
}

Field LatestOfAutoscaler(std::span<const JobPod* const> pods, std::string_view reason = {}) {
  Field latest;
  for (const JobPod* pod : pods) {
    for (const Field& event : pod->events) {
      const bool is_wanted = reason.empty() ? IsFromAnAutoscaler(event) : event["reason"].text() == reason;
      if (is_wanted && (!latest || TimeOfEvent(event) >= TimeOfEvent(latest))) latest = event;
    }
  }
  return latest;
}

// A NodeClaim is called after its pool.
Document LatestFailedLaunch(const Evidence& evidence, std::span<const fit::NodePool* const> pools, Time after) {
  Document latest;
  for (const auto& stored : evidence.job.context->List(kEvents, kNamespaceOfLaunches).objects) {
    const std::string_view claim = stored->owner;
    const auto made_it = [claim](const fit::NodePool* pool) { return claim.substr(0, claim.rfind('-')) == pool->name; };
    if (std::ranges::none_of(pools, made_it)) continue;
    Document read = stored->Read();
    const Tree tree(read);
    const Field event = tree.root();
    if (!TellsOfFailedLaunch(event) || TimeOfEvent(event) < after) continue;
    after = TimeOfEvent(event);
    latest = std::move(read);
  }
  return latest;
}

// Only the status has the cloud's answer, and shows that Cluster Autoscaler still runs.
Scaling WithNodeGroups(const Evidence& evidence, Scaling scaling) {
  const bool counts_on_it = scaling.state == ScalingState::kAdding || scaling.state == ScalingState::kOutOfStock;
  const bool may_tell_more = !scaling.is_karpenter && scaling.state != ScalingState::kNothingFits;
  const std::optional<NodeGroups> groups = may_tell_more ? NodeGroups::Read(evidence) : std::nullopt;
  if (!groups || groups->failures.empty()) return scaling;
  if (groups->is_stale) {
    // One that has spoken since does run, and writes its status elsewhere.
    if (TimeOfEvent(scaling.event) > groups->updated + kTimeToWork) return scaling;
    if (counts_on_it) scaling.state = ScalingState::kUnclear;
  } else if (scaling.state == ScalingState::kAdding) {
    if (groups->some_grow || groups->updated <= TimeOfEvent(scaling.event) + kTimeToAnswer) return scaling;
    scaling.state = groups->all_refused ? ScalingState::kOverQuota : ScalingState::kOutOfStock;
  } else if (counts_on_it && groups->all_refused && !groups->some_grow) {
    scaling.state = ScalingState::kOverQuota;
  }
  scaling.status = groups->failures;
  return scaling;
}

}  // namespace

Cause WithFailedLaunch(const Evidence& evidence, const Scaling& scaling, std::span<const fit::NodePool* const> pools) {
  const bool is_adding = scaling.state == ScalingState::kAdding;
  // The server reads no Events but a job's own.
  if (!scaling.is_karpenter || !evidence.may_name_others || !(is_adding || scaling.state == ScalingState::kOutOfStock))
    return scaling.AsCause();
  const Time told = TimeOfEvent(scaling.event);
  const Document found = LatestFailedLaunch(evidence, pools, told - kTimeBetweenLaunches);
  if (!found) return scaling.AsCause();
  const Tree tree(found);
  const Field failure = tree.root();
  // Another pool, or the try that came after it, may yet bring a node.
  if (pools.size() > 1 || (is_adding && TimeOfEvent(failure) < told)) {
    Cause cause = scaling.AsCause();
    cause.message += "; an earlier try failed: " + Relay(failure["message"].text());
    return cause;
  }
  // One answer may have a reason for each instance type, and any that is only out of stock may come back.
  const bool is_out_of_stock = Says(failure["message"].text(), Sign::kOutOfStock);
  return Scaling{is_out_of_stock ? ScalingState::kOutOfStock : StateOfEvent(failure, evidence.now), failure, true}
      .AsCause();
}

Scaling Scaling::Of(const Evidence& evidence, const LikePods& like) {
  std::vector<const JobPod*> pods = like.pods;
  Field event = LatestOfAutoscaler(pods);
  const bool is_own = event.exists();
  // Of a job with many pods, only a few have their Normal events read.
  if (!is_own) {
    for (const JobPod& pod : evidence.pods) {
      if (pod.is_live() && !pod.is_scheduled()) pods.push_back(&pod);
    }
    event = LatestOfAutoscaler(pods);
  }
  if (!event) return {};
  State state = StateOfEvent(event, evidence.now);
  // Cluster Autoscaler backs off after a failure, and only the failure says what the cloud answered.
  if (Says(event["message"].text(), Sign::kPoolBacksOff)) {
    if (const Field failure = LatestOfAutoscaler(pods, "FailedScaleUp"))
      return WithNodeGroups(evidence, {StateOfEvent(failure, evidence.now), failure});
  }
  if (!is_own && state == State::kNothingFits) state = State::kUnclear;
  return WithNodeGroups(evidence, {state, event, IsFromKarpenter(event)});
}

std::string Scaling::Describe() const {
  // These are in the order of State.
  constexpr std::array kDoings = {"",
                                  "is adding nodes",
                                  "is at a limit",
                                  "can get no nodes for now, and will try again",
                                  "is refused nodes by its cloud",
                                  "can make no node that suits them",
                                  "has brought no node"};
  return fmt::format("an autoscaler {}: {}{}{}", kDoings[static_cast<size_t>(state)], Relay(event["message"].text()),
                     status.empty() ? "" : "; ", status);
}

Cause Scaling::AsCause() const {
  Cause cause{.rule = kScalingUp,
              .message = "cannot be scheduled yet: " + Describe(),
              .fix = "wait for the new nodes",
              .outlook = Outlook::kWaiting,
              .evidence = state == State::kAdding ? Basis::kObjects : Basis::kMessage,
              .explains = {"FailedScaleUp"}};
  if (state == State::kAtLimit) {
    cause.subject = "limit";
    cause.fix = "wait for other jobs to end, or have the limit raised";
  } else if (state == State::kOutOfStock) {
    cause.subject = "stock";
    cause.fix = "wait, or let the pods use other zones or instance types";
  } else if (state != State::kAdding) {
    cause.subject = "refused";
    cause.message = "cannot be scheduled: " + Describe();
    cause.outlook = state == State::kUnclear ? Outlook::kUnknown : Outlook::kNeedsAction;
    cause.fix = state == State::kOverQuota ? "ask the platform team for the quota or the setting that it names"
                                           : "ask the platform team to read the autoscaler's log";
  }
  if (state != State::kNothingFits) {
    cause.root = CauseRoot{.kind = "Autoscaler",
                           .name = cause.subject.empty() ? "adding" : cause.subject,
                           .message = "pods " + cause.message};
  } else {
    cause.rule = kNoNodeFits;
    cause.fix = "change the pods to suit one of its pools, or have a pool changed";
  }
  return cause;
}

}  // namespace jobgate::stuck
