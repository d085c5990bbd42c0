#include "diagnose/stuck_event.h"

#include <re2/re2.h>

#include <algorithm>

#include "base/masking.h"
#include "diagnose/warnings.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {

std::optional<Cause> CauseInStuckEvent(const Evidence& evidence, const Cause& own) {
  const Field& event = evidence.family.stuck_event();
  if (!event || (own.evidence == Basis::kObjects && own.outlook >= Outlook::kNeedsAction)) return std::nullopt;
  // Only the time of its creation is the API server's word.
  const Time time =
      std::min(TimeOfEvent(event), ParseTime(event["metadata"]["creationTimestamp"].text()).value_or(Time::max()));
  const bool saw_this_wait = std::ranges::any_of(
      evidence.pods, [time](const JobPod& pod) { return pod.is_live() && !pod.is_scheduled() && pod.created <= time; });
  const bool is_current = saw_this_wait || (own.outlook == Outlook::kUnknown && time >= LatestProgress(evidence));
  if (!is_current || time < evidence.released) return std::nullopt;
  if (evidence.family.Knows(kPodType.plural) && evidence.job.context->List(kNodes, {}).complete) return std::nullopt;

  static const RE2 kDescribed(R"((.*); (.*) \[([a-z]+/[\w.-]+)\](?: at (.*))?)");
  Cause cause{.outlook = Outlook::kUnknown,
              .blame = std::min(own.blame, Blame::kUnclear),
              .evidence = Basis::kMessage,
              .objects = own.objects,
              .pods = own.pods};
  if (!RE2::FullMatch(Relayed(event["message"].text(), 4000), kDescribed, &cause.message, &cause.fix, &cause.rule,
                      &cause.field)) {
    return std::nullopt;
  }
  cause.message += fmt::format(
      " (as jobgate's server found {} ago, if its Stuck Event is genuine: anyone who may create Events in {} can write "
      "one)",
      FormatDuration(std::max(evidence.now - time, std::chrono::seconds(1))), Printable(evidence.job.namespace_name));
  for (const Outlook outlook : {Outlook::kWaiting, Outlook::kNeedsAction, Outlook::kFinal}) {
    if (event["metadata"]["annotations"][kOutlookAnnotation].text() == OutlookName(outlook)) cause.outlook = outlook;
  }
  cause.since = own.since;
  cause.explains = {"FailedScheduling"};
  return cause;
}

}  // namespace jobgate::stuck
