#include "kinds/cases.h"

#include "diagnose/job_state.h"
#include "engine/mark.h"

namespace jobgate::test {

std::string StateWith(const Json& job, const std::string& status) {
  const Gate gate;
  const Json object = With(job, "/status", status);
  const Tree tree(object);
  const Kind& kind = *gate.RequestFor(object).kind;
  const JobState state = StateOf(kind, kind.Read(tree.root(), "default", gate.context));
  return std::string(StateName(state.state)) + " " + state.reason;
}

Json Settled(const Json& job) {
  const Gate gate;
  const Tree tree(job);
  const Kind& kind = *gate.RequestFor(job).kind;
  Edits edits(Cells(job));
  SettleStatus(kind, kind.Read(tree.root(), "default", gate.context), {}, edits);
  return edits.result()->ToJson();
}

}  // namespace jobgate::test
