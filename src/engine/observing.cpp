#include "engine/observing.h"

#include <algorithm>
#include <utility>

#include "engine/controller_writes.h"
#include "engine/defaulting.h"
#include "engine/judge.h"
#include "engine/ratchet.h"

namespace jobgate {

void Observe(Finding& finding) {
  finding.observed = std::exchange(finding.action, Action::kAudit);
  finding.severity = Severity::kWarning;
}

Verdict ObserveNew(const Scope& scope, const Draft& written) {
  const Request& request = scope.request();
  Draft defaulted(written.object(), request, *written.job().context);
  AddDefaults(*request.kind, scope, defaulted);
  Verdict verdict = JudgeWrite(request, scope.settings(), scope, defaulted, nullptr);
  if (verdict.findings.empty() || defaulted.object() == written.object()) return verdict;

  std::vector<Finding> own = JudgeWrite(request, scope.settings(), scope, written, nullptr).findings;
  std::vector<Finding> kept;
  for (Finding& finding : verdict.findings) {
    const auto same =
        std::ranges::find_if(own, [&finding](const Finding& other) { return IsSameFault(finding, other); });
    if (same != own.end()) {
      finding.path = std::move(same->path);
      finding.message = std::move(same->message);
      finding.fix = std::move(same->fix);
      own.erase(same);
    } else if (finding.action) {
      finding.observed.reset();
    } else {
      continue;
    }
    kept.push_back(std::move(finding));
  }
  verdict.findings = std::move(kept);
  return verdict;
}

}  // namespace jobgate
