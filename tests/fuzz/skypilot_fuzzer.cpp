// A /skypilot body, and a task inside one. No rule throws, and the task comes back or is refused with a reason.

#include "fuzzing.h"
#include "webhook/admission.h"

namespace jobgate::fuzz {
namespace {

void CheckSkyPilotAnswer(std::string_view body) {
  const Answer answer = AnswerSkyPilot(body, PolicedSettings(), EmptyContext());
  Require(answer.outcome != "error", "judging throws nothing");
  Require(answer.status == 200 ? Json::accept(answer.body) : answer.status == 400 && !answer.body.empty(),
          "a task is handed back, or refused with a reason");
}

}  // namespace
}  // namespace jobgate::fuzz

// The input is tried as a whole body, and as the task inside one: few changes survive two layers of JSON quoting.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  const std::string_view text = fuzz::AsText(data, size);
  fuzz::CheckSkyPilotAnswer(text);
  const Json request = {
      {"task", text}, {"skypilot_config", "{}"}, {"request_name", "launch"}, {"at_client_side", true}};
  fuzz::CheckSkyPilotAnswer(DumpJson(DumpJson(request)));
  return 0;
}
