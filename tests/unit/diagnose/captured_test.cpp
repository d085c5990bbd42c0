// Jobs as the real controllers left them. See captured/README.md.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <filesystem>

#include "base/text.h"
#include "scene.h"

namespace jobgate::test {
namespace {

constexpr char kCapturedFolder[] = "tests/unit/diagnose/captured";

struct Capture {
  explicit Capture(const std::string& name) {
    const std::string text = ProjectFile(fmt::format("{}/{}.yaml", kCapturedFolder, name));
    const std::vector<std::string_view> words = Split(std::string_view(text).substr(0, text.find('\n')), ' ');
    now = ParseTime(words.at(1)).value();
    resource = words.at(2);
    namespace_name = Split(words.at(3), '/').at(0);
    snapshot = Yaml(text);
  }

  Diagnosis Diagnose() const { return DiagnoseSnapshot(snapshot, {resource, namespace_name, "asr"}, now); }

  Time now;
  std::string resource;
  std::string namespace_name;
  Json snapshot;
};

enum class Treated { kAsWell, kAsStuck, kAsHopeless };

struct CapturedCase {
  const char* name;
  const char* cause;  // Empty for a job that is well.
  const char* names;
  Treated treated;
};

constexpr CapturedCase kCapturedCases[] = {
    {"job-behind-one-that-ended-while-kueue-is-down", "stuck/no-operator needs-action", "Job/hog, which ended",
     Treated::kAsStuck},
    {"job-node-name-is-gone", "stuck/no-node-fits needs-action", "d-7", Treated::kAsStuck},
    {"job-parallelism-zero", "stuck/suspended needs-action", "no pods", Treated::kAsWell},
    {"jobset-job-would-straddle-racks", "stuck/no-node-fits needs-action", "1 of the 2 Jobs", Treated::kAsStuck},
    {"jobset-quota-of-one-job", "stuck/refused needs-action", "the job itself takes", Treated::kAsStuck},
    {"pytorch-gangs-hold-half-each", "stuck/nodes-busy unknown", "PyTorchJob/tts", Treated::kAsStuck},
    {"pytorch-quota-of-no-services", "stuck/refused needs-action", "services=0", Treated::kAsStuck},
    {"job-fails-again-and-again", "stuck/restart-loop needs-action", "code 3", Treated::kAsStuck},
    {"job-preempted-and-waiting", "stuck/nodes-busy waiting", "was preempted", Treated::kAsStuck},
    {"job-priority-class-missing", "stuck/refused needs-action", "urgnet", Treated::kAsStuck},
    {"job-quota-in-use", "stuck/quota-in-use waiting", "gpus", Treated::kAsStuck},
    {"jobset-child-deadline", "stuck/deadline final", "had FailedScheduling", Treated::kAsWell},
    {"jobset-kubelet-says-nothing", "stuck/starting unknown", "has not reported", Treated::kAsStuck},
    {"jobset-leader-waits", "stuck/nodes-busy waiting", "", Treated::kAsWell},
    {"jobset-on-dead-node", "stuck/node-lost waiting", R"("h-1", which is unreachable)", Treated::kAsStuck},
    {"jobset-preempted", "stuck/preempted final", "asr-node-0-1-", Treated::kAsWell},
    {"jobset-restart-loop", "stuck/restart-loop needs-action", "4 times", Treated::kAsStuck},
    {"jobset-runs-after-restarts", "", "", Treated::kAsWell},
    {"jobset-runtime-class-missing", "stuck/refused needs-action", "nvidai", Treated::kAsStuck},
    {"jobset-webhook-down", "stuck/refused needs-action", "images.example.com", Treated::kAsStuck},
    {"jobset-whose-node-came-back", "", "", Treated::kAsWell},
    {"pytorch-account-came-late", "", "", Treated::kAsWell},
    {"pytorch-account-missing", "stuck/refused needs-action", "trainer", Treated::kAsHopeless},
    {"pytorch-finalizer-holds-pod", "stuck/deleting needs-action", "example.com/archive-logs", Treated::kAsStuck},
    {"pytorch-pod-invalid", "pod/volume-mounts final", "data", Treated::kAsHopeless},
    {"pytorch-pod-security", "stuck/refused needs-action", "PodSecurity", Treated::kAsStuck},
    {"pytorch-worker-drained", "stuck/evicted final", "a Worker pod is gone", Treated::kAsWell},
    {"tfjob-restart-loop", "stuck/restart-loop needs-action", "code 137", Treated::kAsStuck},
    {"volcano-failed-pod-stays", "stuck/exit-code needs-action", "neither replaced", Treated::kAsStuck},
    {"volcano-gang-waits", "stuck/nodes-busy waiting", "", Treated::kAsWell},
    {"volcano-restart-loop", "stuck/restart-loop needs-action", "4 times", Treated::kAsStuck},
};

std::string FirstCauseOf(const Diagnosis& diagnosis) {
  if (diagnosis.causes.empty()) return {};
  return fmt::format("{} {}", diagnosis.causes[0].rule, OutlookName(diagnosis.causes[0].outlook));
}

TEST(CapturedJobs, GetTheirCauseAndAreStoppedOnlyForTheirOwn) {
  for (const CapturedCase& expected : kCapturedCases) {
    SCOPED_TRACE(expected.name);
    const Diagnosis diagnosis = Capture(expected.name).Diagnose();
    EXPECT_EQ(FirstCauseOf(diagnosis), expected.cause);
    EXPECT_EQ(diagnosis.in_trouble(), expected.treated != Treated::kAsWell);
    EXPECT_EQ(diagnosis.is_hopeless(), expected.treated == Treated::kAsHopeless);
    if (diagnosis.causes.empty()) {
      EXPECT_THAT(diagnosis.warnings, testing::IsEmpty()) << "its Warnings have been overtaken";
    } else {
      EXPECT_THAT(diagnosis.causes[0].message, testing::HasSubstr(expected.names));
    }
  }
}

TEST(CapturedJobs, ChangeWithTime) {
  const auto after = [](const char* name, int minutes) {
    Capture capture(name);
    capture.now += std::chrono::minutes(minutes);
    return FirstCauseOf(capture.Diagnose());
  };
  EXPECT_EQ(after("jobset-on-dead-node", 10), "stuck/node-lost needs-action") << "nothing has evicted it";
  EXPECT_EQ(after("volcano-failed-pod-stays", -2), "stuck/exit-code waiting");
  EXPECT_EQ(after("pytorch-gangs-hold-half-each", -2), "stuck/nodes-busy waiting");
  EXPECT_EQ(after("job-gate-of-no-controller", 0), "stuck/gated waiting");
  EXPECT_EQ(after("job-gate-of-no-controller", 10), "stuck/gated unknown");
  for (const char* loop : {"job-fails-again-and-again", "tfjob-restart-loop", "volcano-restart-loop"})
    EXPECT_EQ(after(loop, 5), "") << loop << " has got further than before";
}

TEST(CapturedJobs, ShowTheirPastWithoutEventsOrNodes) {
  const auto without = [](const char* name, const char* kind, const char* resource) {
    Capture capture(name);
    std::erase_if(capture.snapshot["items"].get_ref<Json::array_t&>(),
                  [kind](const Json& object) { return object["kind"] == kind; });
    std::erase(capture.snapshot["complete"].get_ref<Json::array_t&>(), Json(resource));
    return FirstCauseOf(capture.Diagnose());
  };
  EXPECT_EQ(without("jobset-restart-loop", "Event", "events"), "stuck/restart-loop needs-action");
  EXPECT_EQ(without("volcano-restart-loop", "Event", "events"), "stuck/restart-loop needs-action");
  EXPECT_EQ(without("jobset-child-deadline", "Event", "events"), "stuck/deadline final");
  EXPECT_EQ(without("jobset-on-dead-node", "Event", "events"), "stuck/node-lost waiting");
  EXPECT_EQ(without("jobset-on-dead-node", "Node", "nodes"), "stuck/node-lost waiting");
}

TEST(CapturedJobs, TakeNoOtherJobsPreemptionForTheirOwn) {
  Capture capture("job-preempted-and-waiting");
  Json& items = capture.snapshot["items"];
  Json other = *std::ranges::find_if(items, [](const Json& object) { return object["kind"] == "Job"; });
  other["metadata"].update({{"name", "asr-0"}, {"uid", "another"}});
  items.push_back(other);
  EXPECT_THAT(capture.Diagnose().causes.at(0).message, testing::Not(testing::HasSubstr("was preempted")));
}

TEST(CapturedJobs, KeepTheirOutlookOrBecomeUnknownWhenMessagesAreNonsense) {
  std::vector<std::pair<Capture, Diagnosis>> captures;
  for (const auto& file : std::filesystem::directory_iterator(kCapturedFolder)) {
    if (file.path().extension() != ".yaml") continue;
    const Capture capture(file.path().stem().string());
    captures.emplace_back(capture, capture.Diagnose());
    SCOPED_TRACE(file.path().string());
    Capture garbled = capture;
    for (Json* message : MessagesIn(garbled.snapshot)) *message = "zorp";
    EXPECT_EQ(ChangeUnderNonsense(captures.back().second, garbled.Diagnose()), "");
  }
  EXPECT_TRUE(rc::check([&] {
    const auto& [original, before] = captures.at(*rc::gen::resize(100, rc::gen::inRange<size_t>(0, captures.size())));
    Capture garbled = original;
    for (Json* message : MessagesIn(garbled.snapshot)) {
      if (*rc::gen::arbitrary<bool>())
        *message = *rc::gen::container<std::string>(rc::gen::elementOf(std::string("zq7 :\"/,;")));
    }
    RC_ASSERT(ChangeUnderNonsense(before, garbled.Diagnose()) == "");
  }));
}

}  // namespace
}  // namespace jobgate::test
