
#include "controller/steps.h"
#include "engine/mark.h"
#include "engine/scope.h"

namespace jobgate {
namespace {

// The API server keeps an Event this long by default. An older job's is not made again at each restart.
constexpr std::chrono::hours kEventLifetime{1};

bool SettleJobStatus(JobPass& pass) {
  const KindInfo& info = pass.kind().info();
  const StatusOptions options = StatusOptionsOf(pass.settings().policies->Matching(
      JobNamespace(pass.key().namespace_name, *pass.job().context), info.name(), info.group));
  return pass.Write([&](const Workload& job, Edits& edits) { SettleStatus(pass.kind(), job, options, edits); });
}

bool AnnounceMark(JobPass& pass, bool wrote_status) {
  if (pass.notes().mark_announced) return true;
  const std::optional<Mark> mark = ReadMark(pass.kind(), pass.job());
  if (!mark || pass.settings().observe) return false;
  if (wrote_status) pass.LogWithJob(LogLevel::kInfo, "marked a job failed");
  const Time created = ParseTime(pass.job().root["metadata"]["creationTimestamp"].text()).value_or(Time());
  const bool is_news = wrote_status || pass.notes().failures > 0 || CurrentTime() - created < kEventLifetime;
  return !is_news || pass.Warn(kMarkedFailedReason, mark->Message());
}

}  // namespace

bool SettleJob(JobPass& pass) {
  if (pass.job().root["metadata"]["deletionTimestamp"]) return pass.notes().mark_announced;
  const bool announced = AnnounceMark(pass, SettleJobStatus(pass));
  KeepDeadline(pass);
  SettleMirroredScale(pass);
  return announced;
}

}  // namespace jobgate
