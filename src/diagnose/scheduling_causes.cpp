#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "engine/catalog.h"
#include "job/plan/node_index.h"
#include "kube/quantity.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

Field FieldOfPodSpec(const JobPod& pod, std::string_view key) {
  return pod.role == nullptr ? Field() : pod.role->spec[key];
}

Field FieldOfClaim(const JobPod& pod, std::string_view claim) {
  for (const Field volume : FieldOfPodSpec(pod, "volumes").items()) {
    const Field name = volume["persistentVolumeClaim"]["claimName"];
    if (name && (claim.empty() || name.text() == claim)) return name;
  }
  return {};
}

// The first resource of which the scheduler found too little; empty if there is none.
std::string_view ScarceResource(std::string_view message) {
  std::string_view resource = TextAfter(message, "Insufficient ", " ");
  if (resource.ends_with('.') || resource.ends_with(',')) resource.remove_suffix(1);
  return resource;
}

// What the scheduler's message is most likely about.
Field FieldOfConstraint(const JobPod& pod, std::string_view message) {
  if (pod.role == nullptr) return {};
  if (const std::string_view resource = ScarceResource(message); !resource.empty()) {
    for (const Container& container : pod.role->containers) {
      for (const char* side : {"requests", "limits"}) {
        if (const Field amount = container.field["resources"][side][resource]) return amount;
      }
    }
  }
  for (const char* key : {"nodeSelector", "affinity"}) {
    if (Mentions(message, "affinity") && pod.role->spec[key]) return pod.role->spec[key];
  }
  return Mentions(message, "taint") ? pod.role->spec["tolerations"] : Field();
}

Cause GatedPod(const JobPod& pod) {
  const std::string_view gate = pod.root["spec"]["schedulingGates"].item(0)["name"].text();
  return {.rule = kGated,
          .subject = std::string(gate),
          .message = fmt::format("cannot be scheduled until the gate {} is removed", Quote(gate)),
          .fix = "wait for the controller that set the gate",
          .outlook = Outlook::kWaiting,
          .blame = IsKeyOf(QueueSystems(), gate) ? Blame::kNobody : Blame::kUnclear};
}

// An unknown scheduler, and a missing ResourceClaim, leave no condition and no event.
Cause UnseenPod(const Evidence& evidence, const JobPod& pod) {
  const Field named = pod.root["spec"]["schedulerName"];
  const std::string_view scheduler = named ? named.text() : "default-scheduler";
  Cause cause{
      .rule = kNoScheduler,
      .subject = std::string(scheduler),
      .message = fmt::format("cannot be scheduled: no scheduler called {} has looked at them", Quote(scheduler)),
      .fix = "check that this scheduler runs, or correct schedulerName",
      .outlook = evidence.OutlookAfter(pod.created, kTimeToAnswer)};
  if (const Field written = FieldOfPodSpec(pod, "schedulerName")) {
    cause.field = PathInManifest(written);
  } else if (scheduler == "default-scheduler") {
    cause.fix = "ask the platform team to check that kube-scheduler runs";
  }
  if (pod.root["spec"]["resourceClaims"].size() > 0) {
    cause.message += ", or a ResourceClaim that they name does not exist";
    cause.fix = "check the claims and templates under resourceClaims, and then the scheduler";
    cause.field = PathInManifest(FieldOfPodSpec(pod, "resourceClaims"));
  }
  return cause;
}

std::optional<Cause> ClaimCause(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  if (const std::string_view claim = TextAfter(message, "persistentvolumeclaim \"", "\""); !claim.empty()) {
    const bool going = Mentions(message, "is being deleted");
    if (going || Mentions(message, "not found")) {
      return Cause{
          .rule = kMissingClaim,
          .subject = std::string(claim),
          .message = fmt::format("cannot be scheduled: the PersistentVolumeClaim {} {}", Quote(claim),
                                 going ? "is being deleted" : "does not exist"),
          .fix = fmt::format("create the claim in {}, or correct claimName", Printable(evidence.job.namespace_name)),
          .blame = Blame::kJob,
          .field = PathInManifest(FieldOfClaim(pod, claim))};
    }
  }
  if (Mentions(message, "unbound immediate PersistentVolumeClaims")) {
    const Field claim = FieldOfClaim(pod, {});
    return Cause{.rule = kUnboundClaim,
                 .message = "cannot be scheduled: a PersistentVolumeClaim that they mount is not bound to a volume",
                 .fix = fmt::format("see why with `kubectl describe pvc -n {}`; its storage class may not exist",
                                    Printable(evidence.job.namespace_name)),
                 .outlook = evidence.OutlookAfter(pod.created, kTimeToWork),
                 .field = PathInManifest(claim)};
  }
  return std::nullopt;
}

int64_t CountBefore(std::string_view text, std::string_view words) {
  const size_t end = text.find(words);
  if (end == std::string_view::npos) return 0;
  const size_t start = text.substr(0, end).find_last_not_of("0123456789") + 1;
  return ParseWholly<int64_t>(text.substr(start, end - start)).value_or(0);
}

// Nodes that are away, or are starting, may take the pod later.
bool TellsOfPassingState(std::string_view message) {
  return message.starts_with("0/0 ") ||
         MentionsAny(message, {"no nodes available", "were unschedulable", "node.kubernetes.io/",
                               "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler", "karpenter.sh/"});
}

// The scheduler's message without what it goes on to say of making room.
std::string_view FailedChecks(std::string_view message) {
  return message.substr(0, std::min(message.find(" preemption:"), message.find(" no new claims")));
}

// Whether the scheduler says that no node would do even if it were empty. It gives one failed check for each node, and
// then on how many of them evicting other pods could not help.
bool RulesOutEveryNode(std::string_view message) {
  if (TellsOfPassingState(message)) return false;
  const std::string_view checks = FailedChecks(message);
  if (!MentionsAny(checks,
                   {"Insufficient", "Too many pods", "free ports", "pod affinity", "anti-affinity", "topology spread",
                    "ReadWriteOncePod", "max volume count", "pod number exceeded", "claims"})) {
    return MentionsAny(checks, {"node affinity", "untolerated taint"});
  }
  const int64_t nodes = CountBefore(message, " nodes are available");
  return nodes > 0 && CountBefore(message, " Preemption is not helpful") == nodes &&
         !MentionsAny(checks, {"pod affinity", "claims"});
}

const Finding* NodeFindingFor(const Evidence& evidence, const JobPod& pod) {
  const auto about_role = [&](const Finding& finding) {
    return pod.role != nullptr && finding.path.StartsWith(pod.role->field.origin().path);
  };
  const auto found = std::ranges::find_if(evidence.node_findings, about_role);
  if (found != evidence.node_findings.end()) return &*found;
  // A field that a TrainJob sets for its runtime lies under no role.
  const auto about_no_role = [&](const Finding& finding) {
    return std::ranges::none_of(evidence.job.roles,
                                [&](const Role& role) { return finding.path.StartsWith(role.field.origin().path); });
  };
  const auto other = std::ranges::find_if(evidence.node_findings, [&](const Finding& finding) {
    return pod.role == nullptr || finding.rule == "cluster/gang" || about_no_role(finding);
  });
  return other == evidence.node_findings.end() ? nullptr : &*other;
}

// A device plugin that is down takes its resource from every node.
bool NoNodeHasWhatIsScarce(const Evidence& evidence, std::string_view message) {
  constexpr std::string_view kScarce = "Insufficient ";
  for (size_t at = message.find(kScarce); at != std::string_view::npos; at = message.find(kScarce, at + 1)) {
    const std::string_view resource = ScarceResource(message.substr(at));
    const auto [known, is_new] = evidence.offered.try_emplace(resource);
    if (is_new) known->second = fit::NodeIndex::Of(*evidence.job.context)->Allocatable(resource) > Quantity();
    if (!known->second) return true;
  }
  return false;
}

Cause UnschedulablePod(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  const std::string_view checks = FailedChecks(message);
  const std::string said = message.empty() ? "" : " (the scheduler says: " + Relay(checks) + ")";
  Cause cause{.rule = kNodesBusy,
              .message = "cannot be scheduled yet: no node has room for them now" + said,
              .fix = "wait for other pods to end, or ask for less",
              .outlook = Outlook::kWaiting};
  if (const Field& scaling = evidence.scale_up) {
    cause.rule = kScalingUp;
    const bool adding = Contains({"TriggeredScaleUp", "Nominated"}, scaling["reason"].text());
    cause.message =
        fmt::format("cannot be scheduled yet: an autoscaler {}: {}",
                    adding ? "is adding nodes" : "can add no nodes for now", Relay(scaling["message"].text()));
    cause.fix = "wait for the new nodes";
    return cause;
  }
  const Finding* finding = NodeFindingFor(evidence, pod);
  if (pod.root["status"]["nominatedNodeName"] || (finding == nullptr && !RulesOutEveryNode(message))) return cause;

  cause.rule = kNoNodeFits;
  cause.outlook = Outlook::kNeedsAction;
  const bool outage = TellsOfPassingState(message) || (finding == nullptr ? Mentions(message, "Insufficient")
                                                                          : NoNodeHasWhatIsScarce(evidence, checks));
  cause.blame = outage ? Blame::kUnclear : Blame::kJob;
  if (finding != nullptr) {
    cause.subject = finding->rule;
    cause.message = fmt::format("can never be scheduled on the nodes that there are: {}{}", finding->message, said);
    cause.fix = finding->fix;
    cause.field = finding->path.str();
  } else {
    cause.message = "can never be scheduled on the nodes that there are" + said;
    cause.fix = "change the pods' requests, selector or tolerations, or have a node added that suits them";
    cause.field = PathInManifest(FieldOfConstraint(pod, checks));
  }
  return cause;
}

}  // namespace

Cause SchedulingCause(const Evidence& evidence, const JobPod& pod) {
  const Field condition = pod.condition("PodScheduled");
  if (pod.root["spec"]["schedulingGates"].size() > 0 || condition["reason"].text() == "SchedulingGated") {
    return GatedPod(pod);
  }
  const Field event = pod.LatestEvent({"FailedScheduling"});
  if (!condition && !event) return UnseenPod(evidence, pod);
  const std::string_view message = (condition["message"] ? condition : event)["message"].text();
  const auto holds_for_gang = [message](const QueueSystem* system) {
    return !system->info().gang_wait_words.empty() && Mentions(message, system->info().gang_wait_words);
  };
  if (std::ranges::any_of(QueueSystems(), holds_for_gang)) {
    return {.rule = kWaitsForPeer,
            .subject = "gang",
            .message = "would fit a node, and must wait until the rest of the gang does",
            .fix = "see the cause of the other pods",
            .outlook = Outlook::kWaiting};
  }
  if (std::optional<Cause> cause = ClaimCause(evidence, pod, message)) return *std::move(cause);
  return UnschedulablePod(evidence, pod, message);
}

}  // namespace jobgate::stuck
