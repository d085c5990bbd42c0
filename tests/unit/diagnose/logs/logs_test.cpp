#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "base/file.h"
#include "base/text.h"
#include "diagnose/diagnosis.h"
#include "diagnose/logs/root.h"
#include "support/values.h"

// tests/e2e/test_failed_runs.py has the root of each captured run. These tests vary those runs.
namespace jobgate::logs {
namespace {

using std::chrono::milliseconds;
using test::PickFrom;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr LogTime kStart{std::chrono::hours(500'000)};

struct CapturedPod {
  std::vector<std::pair<LogTime, std::string>> log;
  ContainerEnd end;

  std::vector<LogLine> Lines() const {
    std::string text;
    for (const auto& [time, line] : log) {
      const auto second = std::chrono::floor<std::chrono::seconds>(time);
      text += fmt::format("{}.{:06}000Z {}\n", FormatTime(second).substr(0, 19), (time - second).count(), line);
    }
    return SplitLog(text, end.time);
  }
  Ending Read() const { return ReadEnding(Lines(), end); }
  std::string& LineWith(std::string_view words) {
    return std::ranges::find_if(log, [&](const auto& line) { return stuck::Mentions(line.second, words); })->second;
  }
};

std::vector<CapturedPod> Captured(const std::string& name) {
  const auto at = [](double seconds) { return kStart + std::chrono::microseconds(std::llround(seconds * 1e6)); };
  std::vector<CapturedPod> pods;
  for (const Json& pod : ParseJson(ReadFile("tests/runs/" + name + ".json"))) {
    CapturedPod& one = pods.emplace_back();
    for (const Json& item : pod["log"]) {
      const auto& line = item.get_ref<const std::string&>();
      one.log.emplace_back(at(std::stod(line)), line.substr(line.find(' ') + 1));
    }
    if (!pod["seconds"].is_null()) one.end.exit_code = pod["exitCode"].get<int64_t>();
    one.end.time = at(one.end.exit_code ? pod["seconds"].get<double>() : 600);
  }
  return pods;
}

const std::vector<std::vector<CapturedPod>>& AllCaptured() {
  static const auto kRuns = [] {
    std::set<std::string> names;
    for (const auto& file : std::filesystem::directory_iterator("tests/runs")) {
      if (file.path().extension() == ".json") names.insert(file.path().stem());
    }
    std::vector<std::vector<CapturedPod>> runs;
    for (const std::string& name : names) runs.push_back(Captured(name));
    return runs;
  }();
  return kRuns;
}

// The root's place among the pods, and its proof.
std::optional<std::pair<size_t, Root::Proof>> RootOf(const std::vector<CapturedPod>& captured) {
  std::vector<RunPod> pods;
  for (const CapturedPod& one : captured) {
    RunPod& pod = pods.emplace_back(
        RunPod{.name = fmt::format("asr-{}", pods.size()), .ending = one.Read(), .log_was_read = true});
    pod.state = one.end.exit_code == 0 ? RunPod::State::kSucceeded : RunPod::State::kFailed;
    if (!one.end.exit_code) pod.state = RunPod::State::kRuns;
  }
  const std::optional<Root> root = FindRoot(pods);
  if (!root) return std::nullopt;
  return std::pair(static_cast<size_t>(root->pod - pods.data()), root->proof);
}

TEST(FailureClasses, EachExampleShowsItsClassAndNoOther) {
  std::set<std::string_view> ids;
  for (const RuleInfo& rule : StuckRules()) ids.insert(rule.id);
  for (const FailureClass& kind : FailureClasses()) {
    SCOPED_TRACE(kind.rule.id);
    EXPECT_TRUE(ids.insert(kind.rule.id).second);
    EXPECT_TRUE(kind.rule.why.ends_with('.') && kind.rule.fix.ends_with('.'));
    EXPECT_EQ(ClassOfLine(kind.rule.example), kind.tokens.empty() ? nullptr : &kind);
    EXPECT_EQ(SymptomOfLine(kind.rule.example).has_value(), kind.tokens.empty());
  }
}

TEST(FailureClasses, AreFoundInAnUncaughtExceptionAndNotInACaughtOne) {
  for (const FailureClass& kind : FailureClasses()) {
    if (kind.tokens.empty()) continue;
    SCOPED_TRACE(kind.rule.id);
    CapturedPod raised = Captured("key-error")[2];
    raised.LineWith("KeyError") = fmt::format("[rank2]: RuntimeError: {}", kind.rule.example);
    EXPECT_EQ(raised.Read().own.value().failure_class, &kind);
    CapturedPod caught = Captured("caught-import")[0];
    caught.LineWith("ModuleNotFoundError") = fmt::format("RuntimeError: {}", kind.rule.example);
    EXPECT_FALSE(caught.Read().own);
  }
}

TEST(FailureClasses, AreNotFoundInAdvice) {
  EXPECT_EQ(ClassOfLine("If you see CUDA out of memory, lower the batch size"), nullptr);
}

TEST(FailureClasses, AreNotFoundInWordsThatOnlyLookAlike) {
  for (const char* line : {"RuntimeError: the logging system not yet initialized", "ValueError: parse error 8021",
                           "RuntimeError: DBus error"})
    EXPECT_EQ(ClassOfLine(line), nullptr) << line;
  EXPECT_EQ(ClassOfLine("RuntimeError: Error 802: system not yet initialized"), &ClassCalled(kNodeFault));
  // JAX on the CPU.
  EXPECT_EQ(
      ClassOfLine("jax.errors.JaxRuntimeError: RESOURCE_EXHAUSTED: Out of memory allocating 70368744177664 bytes."),
      &ClassCalled(kHostMemory));
}

TEST(ReadEnding, LooksInsideAWrapperThatAlsoNamesASymptom) {
  CapturedPod pod = Captured("hang")[0];
  pod.LineWith("Timed out waiting") += ": CUDA error: uncorrectable ECC error encountered";
  const Ending ending = pod.Read();
  EXPECT_FALSE(ending.of_peer);
  EXPECT_EQ(ending.own.value().failure_class, &ClassCalled(kNodeFault));
  EXPECT_THAT(ending.own.value().text, HasSubstr("ECC"));
}

TEST(ReadEnding, TakesAFollowersAbortForASymptom) {
  CapturedPod pod = Captured("key-error")[0];
  for (const char* report : {"(exitcode: 1)", "exitcode  : 1"}) {
    std::string& line = pod.LineWith(report);
    line.replace(line.find(": 1", line.find("exitcode")), 3, ": -6");
  }
  EXPECT_FALSE(pod.Read().own);
  EXPECT_EQ(pod.Read().of_peer.value().symptom, Symptom::kPeerClosed);
}

TEST(ReadEnding, MasksAnErrorAndMakesItPrintable) {
  CapturedPod pod = Captured("key-error")[2];
  pod.LineWith("KeyError") = "[rank2]: OSError: \x1b[31mcannot fetch\x1b[0m https://me:CANARY@hub.example/\xff\a";
  EXPECT_EQ(pod.Read().own.value().text, "OSError: cannot fetch https://me:***@hub.example/\\xff\\u0007");
}

TEST(FindRoot, IsNotMovedByClocksThatDifferOrByOrdinaryOutput) {
  EXPECT_TRUE(rc::check([] {
    std::vector<CapturedPod> pods = PickFrom(AllCaptured());
    const auto before = RootOf(pods);
    RC_ASSERT(before.has_value());
    const auto blames_or_is_silent = [](const CapturedPod& pod) { return !pod.Read().own; };
    // Where several pods have an error, only the clocks can tell.
    RC_PRE(before->second != Root::Proof::kNeverMet &&
           std::ranges::count_if(pods, blames_or_is_silent) + 1 >= std::ssize(pods));
    for (CapturedPod& pod : pods) {
      const milliseconds skew(PickFrom<int>({-250, 0, 250}));
      for (auto& line : pod.log) line.first += skew;
      pod.end.time += skew;
      const auto said =
          PickFrom<std::string>({"ERROR could not reach the tracker", "CUDA out of memory, halving the batch",
                                 "Connection closed by peer, trying again", "val error: 0.1"});
      pod.log.insert(pod.log.begin(),
                     {{kStart - std::chrono::hours(1), said}, {kStart - std::chrono::minutes(1), "step 9"}});
    }
    RC_ASSERT(RootOf(pods) == before);
  }));
}

TEST(ReadEnding, TakesAnyLinesInAnyOrder) {
  EXPECT_TRUE(rc::check([] {
    CapturedPod pod = PickFrom(PickFrom(AllCaptured()));
    const CapturedPod other = PickFrom(PickFrom(AllCaptured()));
    RC_PRE(!pod.log.empty() && !other.log.empty());
    for (int edits = 0; edits < 20; ++edits) {
      const size_t at = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, pod.log.size()));
      const std::string line = PickFrom(other.log).second;
      pod.log[at].second =
          PickFrom<std::string>({line, line + pod.log[at].second, line.substr(0, line.size() / 2), ""});
    }
    const std::vector<LogLine> lines = pod.Lines();
    const Ending ending = ReadEnding(lines, pod.end);
    for (const std::string& line : Excerpt(lines, ending.first_line, ending.last_line))
      RC_ASSERT(Printable(line) == line);
    if (ending.own) RC_ASSERT(Printable(ending.own->text) == ending.own->text);
  }));
}

TEST(SplitLog, ReadsTimesInAnyZoneAndLinesWithNone) {
  const std::vector<LogLine> lines = SplitLog("2026-06-01T13:00:00.25+02:00 a\nb\n2026-06-01T11:00:01Z \n", kStart);
  const LogTime first = ParseTime("2026-06-01T11:00:00Z").value() + milliseconds(250);
  ASSERT_EQ(lines.size(), 3);
  EXPECT_TRUE(lines[0].time == first && lines[1].time == first && lines[2].time == first + milliseconds(750));
  EXPECT_EQ(lines[0].text + lines[1].text + lines[2].text, "ab");
}

TEST(SplitLog, KeepsOnlyTheLastOfVeryManyLines) {
  const std::vector<LogLine> lines = SplitLog(std::string(100'000, '\n') + "last", kStart);
  EXPECT_LT(lines.size(), 41'000);
  EXPECT_EQ(lines.back().text, "last");
}

TEST(Excerpt, MasksAKeyThatBeginsAboveIt) {
  std::string log = "-----BEGIN PRIVATE KEY-----\n";
  for (int i = 0; i < 20; ++i) log += "CANARY\n";
  const std::vector<LogLine> lines = SplitLog(log + "-----END PRIVATE KEY-----\nan error", kStart);
  const std::vector<std::string> shown = Excerpt(lines, lines.size() - 1, lines.size() - 1);
  EXPECT_THAT(Join(shown, "\n"), Not(HasSubstr("CANARY")));
  EXPECT_EQ(shown.back(), "an error");
}

TEST(Excerpt, LeavesOutTheMiddleOfALongTraceback) {
  const std::vector<LogLine> lines = SplitLog("first" + std::string(999, '\n') + "last", kStart);
  const std::vector<std::string> shown = Excerpt(lines, 0, 999);
  EXPECT_THAT((std::array{shown.front(), shown[12], shown.back()}),
              ElementsAre("first", "... 952 lines left out", "last"));
}

}  // namespace
}  // namespace jobgate::logs
