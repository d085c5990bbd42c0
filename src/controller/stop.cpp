#include "controller/steps.h"

#include <string>

#include "base/text.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// A condition's message may hold 32 KiB.
constexpr size_t kMostStopBytes = size_t{28} << 10;

// A child that speaks for its job holds the pods, and the job's operator copies its status, so it is failed first.
bool StopNamesake(JobPass& pass, const FailedStatus& failed) {
  const ChildInfo* namesake = pass.kind().info().namesake();
  const Kind* kind =
      namesake == nullptr ? nullptr : pass.settings().catalog->Find(namesake->type.api_version(), namesake->type.kind);
  if (kind == nullptr || kind->stopping() == nullptr) return true;
  const std::string url = ResourceOf(namesake->type).Url(pass.key().namespace_name, pass.key().name);
  const Response read = pass.client().Get(url);
  if (read.status == 404) return true;
  if (!pass.Check(read)) return false;

  const Tree tree(read.body);
  if (!OwnerOf(tree.root()).Is(pass.job().root)) return true;
  const Workload child = kind->Read(tree.root(), pass.key().namespace_name, *pass.job().context);
  // It has ended by itself, and the operator is about to say how.
  if (const JobState state = kind->lifecycle()->ReadState(child); IsTerminal(state.state)) return WasStopped(state);
  Edits edits(tree.root().cell());
  kind->stopping()->WriteFailed(child, failed, edits);
  Json patch = MergePatchBetween(read.body, edits.result()->ToJson());
  patch["metadata"]["resourceVersion"] = tree.root()["metadata"]["resourceVersion"].ToJson();
  return pass.Check(pass.client().MergePatch(url + "/status", patch));
}

bool FreeStoppedPods(JobPass& pass) {
  return pass.Write([&](const Workload& job, Edits& edits) { pass.kind().stopping()->FreePods(job, edits); });
}

}  // namespace

bool StopJob(JobPass& pass, std::string_view reason, std::string_view why) {
  const Stopping* lifecycle = pass.kind().stopping();
  if (pass.settings().observe || lifecycle == nullptr || !pass.ReadLive()) return false;
  if (IsTerminal(lifecycle->ReadState(pass.job()).state) || lifecycle->ManagedElsewhere(pass.job()) ||
      pass.job().root["metadata"]["deletionTimestamp"]) {
    return false;
  }
  const std::string message = Shorten(Printable(fmt::format("{}{}", kStoppedPrefix, why)), kMostStopBytes);
  const FailedStatus failed{message, reason};
  if (!StopNamesake(pass, failed)) return false;
  // The status comes first, since a queue would resume a job that was only suspended.
  if (!pass.Write([&](const Workload& job, Edits& edits) { lifecycle->WriteFailed(job, failed, edits); })) return false;
  pass.LogWithJob(LogLevel::kInfo, "stopped a job", reason);
  FreeStoppedPods(pass);
  pass.Warn("Stopped", message);
  ReleaseGang(pass);
  return true;
}

// Trainer leaves its PodGroup when the JobSet's pods go, and Volcano then queues the empty group again. Deleting it
// would only have Trainer make another.
void ReleaseGang(JobPass& pass) {
  if (pass.failure() || pass.kind().info().namesake() == nullptr) return;
  for (const QueueSystem* system : QueueSystems()) {
    const std::string share(system->info().group_share);
    if (share.empty() || system->QueueField(pass.job()).nowhere()) continue;
    const std::string url =
        ResourceOf(system->info().group_types.front()).Url(pass.key().namespace_name, pass.key().name);
    const Response read = pass.client().Get(url);
    if (read.status == 404 || !pass.Check(read)) continue;
    const Tree tree(read.body);
    const Field group = tree.root();
    if (!OwnerOf(group).Is(pass.job().root) || group["spec"][share].size() == 0) continue;
    Json patch;
    patch["spec"][share] = nullptr;
    patch["metadata"]["resourceVersion"] = group["metadata"]["resourceVersion"].ToJson();
    pass.Check(pass.client().MergePatch(url, patch));
  }
}

bool FinishStopping(JobPass& pass) {
  if (pass.kind().stopping() == nullptr || pass.settings().observe) return false;
  const JobState state = pass.kind().lifecycle()->ReadState(pass.job());
  if (!WasStopped(state)) return false;
  // The pass that began it may have been cut short before the Event.
  if (FreeStoppedPods(pass) || pass.notes().failures > 0) pass.Warn("Stopped", state.message);
  ReleaseGang(pass);
  return true;
}

}  // namespace jobgate
