#include <algorithm>

#include "base/text.h"
#include "diagnose/evidence/evidence.h"
#include "kube/quantity.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

// Operators have no common reason for it, so the API server's own words count too.
bool TellsOfRefusal(const Field& event) {
  const std::string_view reason = event["reason"].text();
  if (event["type"].text() != "Warning" || Mentions(reason, "Delete")) return false;
  const std::string_view message = event["message"].text();
  // A controller that lost a race with itself.
  if (MentionsAny(message, {"already exists", "the object has been modified"})) return false;
  return MentionsAny(reason, {"FailedCreate", "FailedToCreate", "CreationFailed", "PVCError", "PodGroupError",
                              "PluginError", "FailedValidation", "ValidationError"}) ||
         MentionsAny(message, {"is forbidden", "is invalid", "denied the request", "failed calling webhook"});
}

// "requested: pods=1,cpu=2, used: pods=4,cpu=8, limited: pods=4,cpu=8".
bool AsksForMoreThanQuota(std::string_view message) {
  const std::string limits = fmt::format(",{}", TextAfter(message, "limited: ", " "));
  return std::ranges::any_of(Split(TextAfter(message, "requested: ", ", used"), ','), [&](std::string_view entry) {
    const size_t equals = entry.find('=');
    if (equals == std::string_view::npos) return false;
    const auto asked = Quantity::Parse(entry.substr(equals + 1));
    const auto limit = Quantity::Parse(TextAfter(limits, fmt::format(",{}=", entry.substr(0, equals)), ","));
    return asked && limit && *asked > *limit;
  });
}

Field FieldThatNames(const Workload& job, std::string_view key, std::string_view name) {
  for (const Role& role : job.roles) {
    if (role.spec[key].text() == name) return role.spec[key];
  }
  return {};
}

// Whether the message tells of a missing object that a pod names.
bool BlameReference(const Evidence& evidence, std::string_view message, Cause& cause) {
  const struct {
    std::string_view kind;
    std::string_view key;
    std::string_view name;
    std::string_view resource;
  } references[] = {
      {"ServiceAccount", "serviceAccountName", TextAfter(message, "serviceaccount \"", "\""), kServiceAccounts},
      {"PriorityClass", "priorityClassName", TextAfter(message, "no PriorityClass with name ", " "), kPriorityClasses},
      {"RuntimeClass", "runtimeClassName", TextAfter(message, "RuntimeClass \"", "\""), kRuntimeClasses},
  };
  for (const auto& [kind, key, name, resource] : references) {
    if (name.empty() || !MentionsAny(message, {"not found", "was found"})) continue;
    cause.subject = fmt::format("{}/{}", kind, name);
    cause.fix = fmt::format("create the {} {}, or correct {}", kind, Quote(name), key);
    cause.field = PathInManifest(FieldThatNames(evidence.job, key, name));
    const std::string_view where = resource == kServiceAccounts ? evidence.job.namespace_name : std::string_view();
    if (evidence.job.context->Find({resource, where, name}).object) {
      cause.fix = fmt::format("the {} exists by now; wait until the operator tries again", kind);
      cause.outlook = Outlook::kWaiting;
    }
    return true;
  }
  return false;
}

Cause CauseOfRefusal(const Evidence& evidence, const Field& object, const Field& event) {
  const std::string_view message = event["message"].text();
  Cause cause{.rule = kRefused,
              .subject = Relay(event["reason"].text()),
              .message = fmt::format("{} cannot create what it needs: {}: {}",
                                     &object.cell() == &evidence.job.root.cell() ? "the operator" : ReferenceTo(object),
                                     Relay(event["reason"].text()), Relay(message)),
              .fix = "correct what the message names; if that is in the job, delete the job and create it again",
              .blame = Blame::kJob,
              .objects = {ReferenceTo(object)}};
  if (BlameReference(evidence, message, cause)) return cause;
  if (Mentions(message, "exceeded quota")) {
    cause.subject = TextAfter(message, "exceeded quota: ", ",");
    cause.fix = "ask for less, or have the ResourceQuota raised";
    if (AsksForMoreThanQuota(message)) return cause;
    cause.rule = kQuotaInUse;
    cause.fix = "wait for other pods in the namespace to end, or have the ResourceQuota raised";
    cause.outlook = Outlook::kWaiting;
  } else if (Mentions(message, "violates PodSecurity")) {
    cause.subject = "PodSecurity";
    cause.fix = "give the pods the security settings that the message names, or use a namespace that allows them";
  } else if (Mentions(message, "is invalid")) {
    cause.outlook = Outlook::kFinal;
  } else if (Mentions(message, "cannot create resource")) {
    cause.fix = "ask the platform team to give the operator that right";
    cause.blame = Blame::kUnclear;
  } else if (!MentionsAny(message, {"is forbidden", "denied the request"}) ||
             Mentions(message, "status unknown for quota")) {
    // A webhook that is down, a timeout, or words that jobgate does not know.
    if (Mentions(message, "failed calling webhook")) cause.fix = "ask the platform team to check that webhook";
    cause.blame = Blame::kUnclear;
  }
  return cause;
}

// When the object last made a child; long ago if it has none.
Time LatestChildOf(const Evidence& evidence, const Field& object) {
  Time latest;
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (member.owner_uid != object["metadata"]["uid"].text() || member.is_made_by_queue()) continue;
    latest = std::max(latest, ParseTime(member.object["metadata"]["creationTimestamp"].text()).value_or(Time()));
  }
  return latest;
}

}  // namespace

std::optional<Cause> RefusalCause(const Evidence& evidence) {
  if (!evidence.lacks_pods()) return std::nullopt;
  std::vector<Field> makers = {evidence.job.root};
  for (const JobFamily::Member& member : evidence.family.members()) {
    if (member.resource != kPodType.plural) makers.push_back(member.object);
  }
  std::optional<Cause> cause;
  Time latest;
  for (const Field& maker : makers) {
    for (const Field& event : evidence.family.EventsAbout(maker)) {
      if (TimeOfEvent(event) < latest || !TellsOfRefusal(event)) continue;
      // An event outlasts what it tells of.
      const Time made = LatestChildOf(evidence, maker);
      if (made > TimeOfEvent(event) + kTimeToAnswer) continue;
      latest = TimeOfEvent(event);
      cause = CauseOfRefusal(evidence, maker, event);
      // That child may have been the next try. A refusal that lasts is told of again.
      if (made >= latest) cause->blame = Blame::kUnclear;
    }
  }
  return cause;
}

}  // namespace jobgate::stuck
