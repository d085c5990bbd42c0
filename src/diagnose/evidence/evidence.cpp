#include "diagnose/evidence/evidence.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/masking.h"
#include "base/text.h"
#include "kube/quantity.h"

namespace jobgate::stuck {
namespace {

constexpr size_t kMostNamedPods = 10;

std::optional<Time> ChangedAt(const Field& object, std::string_view condition) {
  return ParseTime(object["status"]["conditions"].find("type", condition)["lastTransitionTime"].text());
}

void ForgetEarlierRuns(const JobFamily& family, std::vector<JobPod>& pods) {
  const JobFamily::Member* latest = nullptr;
  const auto order = [](const JobFamily::Member& run) {
    return std::pair(run.object["metadata"]["creationTimestamp"].text(), run.name());
  };
  for (const JobFamily::Member& member : family.members()) {
    if (member.resource == kBatchJobType.resource() && (latest == nullptr || order(member) > order(*latest)))
      latest = &member;
  }
  if (latest == nullptr) return;
  std::erase_if(pods, [latest](const JobPod& pod) { return !pod.is_live() && pod.owner_uid != latest->uid(); });
}

}  // namespace

Evidence::Evidence(const Kind& job_kind, const Workload& workload, const JobFamily& job_family, JobState job_state)
    : kind(job_kind), job(workload), family(job_family), now(job.context->Now()), state(std::move(job_state)) {
  for (const JobFamily::Member& member : family.members()) {
    if (member.resource == kPodType.plural) pods.emplace_back(member, family, job);
  }
  if (runs_on_a_schedule()) ForgetEarlierRuns(family, pods);
  // This puts worker-2 before worker-10.
  std::ranges::sort(pods, {}, [](const JobPod& pod) {
    const std::string_view stem = pod.name.substr(0, pod.name.find_first_of("0123456789", pod.name.rfind('-')));
    return std::tuple(stem, pod.name.size(), pod.name);
  });
  for (const Role& role : job.roles) wanted_pods = SaturatingAdd(wanted_pods, std::max<int64_t>(role.replicas, 0));
  released = std::max(ParseTime(job.root["metadata"]["creationTimestamp"].text()), ChangedAt(job.root, "Suspended"));
  for (const JobFamily::Member& member : family.members()) {
    if (member.is_made_by_queue())
      released = std::max(released, ChangedAt(member.object, member.group_of->info().admitted_condition));
  }
}

bool Evidence::lacks_pods() const {
  // A job that runs in waves may have any number of pods that are done.
  if (state.state == State::kPending && std::ranges::none_of(pods, &JobPod::is_live)) return true;
  const auto counts = [](const JobPod& pod) { return pod.is_live() || pod.phase == "Succeeded"; };
  return std::ranges::count_if(pods, counts) < std::max<int64_t>(wanted_pods, 1);
}

Outlook Evidence::OutlookAfter(std::optional<Time> start, std::chrono::seconds patience) const {
  return start && now - *start < patience ? Outlook::kWaiting : Outlook::kNeedsAction;
}

void PodCauses::Add(const JobPod& pod, Cause cause) {
  const auto [place, is_new] = places_.emplace(cause.identity(), causes_.size());
  const Outlook outlook = cause.outlook;
  const Blame blame = cause.blame;
  const Basis basis = cause.evidence;
  if (is_new) causes_.push_back(std::move(cause));
  Cause& shared = causes_[place->second];
  shared.outlook = std::max(shared.outlook, outlook);
  shared.blame = std::min(shared.blame, blame);
  shared.evidence = std::max(shared.evidence, basis);
  if (shared.objects.size() < kMostNamedPods) shared.objects.push_back(ReferenceTo(pod.root));
  if (++shared.pods == 1 || pod.created < shared.since) shared.since = pod.created;
}

std::vector<Cause> PodCauses::Take(const Evidence& evidence) {
  const int64_t all = std::ranges::count_if(evidence.pods, &JobPod::is_live);
  for (Cause& cause : causes_) cause.message = fmt::format("{} of {} {}", cause.pods, Count(all, "pod"), cause.message);
  return std::move(causes_);
}

Cause OrdinaryWait(std::string_view queue, std::string message) {
  return {.rule = kQueueBusy,
          .subject = std::string(queue),
          .message = std::move(message),
          .fix = "wait for other jobs to end, or ask for less",
          .outlook = Outlook::kWaiting,
          .blame = Blame::kNobody};
}

Cause Elsewhere(std::string_view reason) {
  return {.rule = kElsewhere,
          .message = fmt::format("{}, so its pods are not here", reason),
          .fix = "ask `jobgate why` on the cluster that runs it",
          .outlook = Outlook::kWaiting,
          .blame = Blame::kNobody};
}

bool MentionsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [text](std::string_view part) { return Mentions(text, part); });
}

std::string_view TextAfter(std::string_view text, std::string_view before, std::string_view end) {
  const size_t at = text.find(before);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + before.size());
  return text.substr(0, text.find(end));
}

std::string Relay(std::string_view message) {
  message = Trim(message);
  if (message.ends_with('.')) message.remove_suffix(1);
  return Relayed(message, 600);
}

std::string PathInManifest(const Field& field) { return field.nowhere() ? "" : field.origin().path.str(); }

}  // namespace jobgate::stuck
