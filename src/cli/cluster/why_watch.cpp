#include <pthread.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <thread>

#include "base/failure.h"
#include "base/text.h"
#include "base/wait.h"
#include "cli/cluster/screen.h"
#include "cli/cluster/why_job.h"
#include "diagnose/follower.h"
#include "diagnose/inventory/cluster_policies.h"
#include "diagnose/inventory/live_family.h"
#include "diagnose/job_state.h"
#include "kube/client/watched_view.h"

namespace jobgate {
namespace {

using WatchClock = WatchedView::Clock;

// Changes come in bursts, and one look serves for all of a burst.
constexpr std::chrono::milliseconds kGapBetweenLooks{200};
// Some verdicts change with time alone. Such a look is at what is in memory.
constexpr std::chrono::seconds kLongestGapBetweenLooks{1};
constexpr std::chrono::seconds kOutageWorthAWord{3};
// A token that an API server still refuses after this long will not come right.
constexpr std::chrono::seconds kTimeToSignIn{30};

std::chrono::nanoseconds CpuTimeOfThread() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

// Ends a client's calls at a signal or at the timeout. Make it before any other thread.
class WatchAlarm {
 public:
  WatchAlarm(Client& client, std::chrono::seconds timeout) {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    const auto deadline = timeout.count() > 0
                              ? WatchClock::now() + std::min<std::chrono::seconds>(timeout, std::chrono::years(10))
                              : WatchClock::time_point::max();
    thread_ = std::jthread([this, &client, deadline](const std::stop_token& done) {
      const timespec interval{.tv_nsec = 100'000'000};
      while (!done.stop_requested() && signal_ <= 0 && WatchClock::now() < deadline)
        signal_ = sigtimedwait(&signals_, nullptr, &interval);
      stop_.request_stop();
      client.Stop();
    });
  }

  std::stop_token token() const { return stop_.get_token(); }
  bool has_rung() const { return stop_.stop_requested(); }
  // The one that came, or 0.
  int signal() const { return std::max<int>(signal_, 0); }

  // A shell stops its script only if the program died of the signal.
  int DieOfSignal() const {
    // A shell starts a job in the background with SIGINT ignored.
    static_cast<void>(std::signal(signal(), SIG_DFL));
    pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    static_cast<void>(std::raise(signal()));
    return 128 + signal();
  }

 private:
  sigset_t signals_{};
  std::atomic<int> signal_ = 0;
  std::stop_source stop_;
  std::jthread thread_;
};

// A queue's order has no watch. It is asked for again soon after a change, and seldom otherwise.
class KeptAnswer {
 public:
  explicit KeptAnswer(Client& client) : client_(&client) {}

  void NoteChange() { is_doubted_ = true; }

  Json Ask(const std::string& url) {
    const std::chrono::seconds life(body_.is_null() ? 120 : is_doubted_ ? 5 : 30);
    if (url != url_ || WatchClock::now() - at_ >= life) {
      body_ = AskBriefly(*client_, url);
      url_ = url;
      at_ = WatchClock::now();
      is_doubted_ = false;
    }
    return body_;
  }

 private:
  Client* client_;
  std::string url_;
  Json body_;
  WatchClock::time_point at_;
  bool is_doubted_ = false;
};

class JobWatch {
 public:
  JobWatch(Client& client, JobQuestion question, const WatchOptions& options)
      : client_(&client),
        question_(std::move(question)),
        options_(options),
        alarm_(client, options.timeout),
        view_(client, WhyTypes()),
        order_(client) {}

  int Run() {
    try {
      Begin();
    } catch (const Failure&) {
      if (!alarm_.has_rung()) throw;
    }
    while (!alarm_.has_rung()) {
      const std::chrono::nanoseconds before = CpuTimeOfThread();
      if (const std::optional<int> exit_code = LookThroughOutage()) return *exit_code;
      // However large the cluster, looking takes a small share of one core.
      const auto cost = std::chrono::ceil<std::chrono::milliseconds>(CpuTimeOfThread() - before);
      const auto until = WatchClock::now() + std::clamp<std::chrono::milliseconds>(30 * cost, kLongestGapBetweenLooks,
                                                                                   std::chrono::seconds(10));
      SleepFor(std::min<std::chrono::milliseconds>(kGapBetweenLooks + 4 * cost, std::chrono::seconds(3)),
               alarm_.token());
      view_.AwaitChange(until, alarm_.token());
    }
    if (alarm_.signal() == 0)
      return End("timeout", LastWord("stopped after " + FormatDuration(options_.timeout)), kExitTimeout);
    // The terminal has echoed "^C".
    if (alarm_.signal() == SIGINT && screen_.is_terminal && !options_.as_json) fmt::print("\r");
    End("stopped", LastWord("stopped watching"), 128 + alarm_.signal());
    return alarm_.DieOfSignal();
  }

 private:
  // Another look would not mend this one.
  struct LostSight : Failure {
    using Failure::Failure;
  };

  void Begin() {
    const LiveView cluster(*client_, WhyTypes());
    const FoundJob found = FindJobInCluster(cluster, question_);
    const Tree tree(*found.object);
    const KindInfo& info = found.kind->info();
    kind_ = found.kind;
    resource_ = info.resource();
    report_ = {.api_version = info.api_version(),
               .kind = std::string(info.kind),
               .namespace_name = found.namespace_name,
               .name = std::string(tree.root()["metadata"]["name"].text())};
    if (kind_->lifecycle() == nullptr) throw Failure(fmt::format("jobgate cannot tell when a {} runs", info.kind));
    // A job of another kind may get the same name later.
    question_.reference = fmt::format("{}/{}", resource_, report_.name);
  }

  std::optional<int> LookThroughOutage() {
    try {
      const std::optional<int> exit_code = Look();
      view_.EndIdleWatches();
      return exit_code;
    } catch (const LostSight&) {
      throw;
    } catch (const Failure& failure) {
      if (!alarm_.has_rung()) NoteOutage(failure.what());
      return std::nullopt;
    }
  }

  void NoteOutage(std::string_view error) {
    const WatchClock::time_point now = WatchClock::now();
    const WatchClock::time_point since = outage_since_.value_or(now);
    outage_since_ = since;
    outage_ = Printable(error);
    if (view_.failed_status() == 401 && now - since > kTimeToSignIn)
      throw Failure("cannot read the cluster: " + outage_);
    if (now - since >= kOutageWorthAWord && !std::exchange(told_of_outage_, true))
      fmt::print(stderr, "jobgate: cannot read the cluster, and keeps trying: {}\n", outage_);
  }

  void NoteContact() {
    outage_since_.reset();
    if (!std::exchange(told_of_outage_, false)) return;
    follower_.StartPatienceOver();
    fmt::print(stderr, "jobgate: the cluster answers again\n");
  }

  // Returns false if there is no job.
  bool ReadJob() {
    if (view_.Advance()) order_.NoteChange();
    const ObjectKey key{resource_, report_.namespace_name, report_.name};
    const Lookup found = view_.Find(key);
    if (!found.object && !found.absent)
      throw LostSight(fmt::format("cannot read {} any more; your rights or its CRD are gone", question_.reference));
    const Document object = found.object ? found.object : view_.LastStateOf(key);
    if (!object) return false;
    const Tree tree(object);
    const Workload job = kind_->Read(tree.root(), report_.namespace_name, view_);
    // With a short ttlSecondsAfterFinished, a job is gone as soon as it has ended.
    const State state = StateOf(*kind_, job).state;
    const bool is_news = job.root["metadata"]["uid"].text() == report_.progress.uid && IsTerminal(state) &&
                         !report_.progress.is_deleting;
    if (!found.object && !is_news) return false;

    const PolicySet policies = PoliciesAboutCluster(view_, BuiltInCatalog().vocabulary());
    const LiveFamily live(*client_, BuiltInCatalog(), *kind_, job, {.watched = &view_});
    if (const std::optional<Response>& failure = live.failure()) throw Failure(failure->Brief());
    JobLogs logs(client_, report_.namespace_name, JobLogs::Use::kNone);
    report_ = ReportOn(*kind_, job, live.family(), policies, logs,
                       [this](const std::string& url) { return order_.Ask(url); });
    report_.not_read.assign(live.forbidden().begin(), live.forbidden().end());
    if (!found.object) report_.progress.is_deleting = false;
    return true;
  }

  std::optional<int> Look() {
    const bool exists = ReadJob();
    NoteContact();
    const auto elapsed = std::chrono::duration_cast<Follower::Elapsed>(WatchClock::now() - began_);
    const Follower::Step step =
        exists ? follower_.See(report_.diagnosis, report_.progress, elapsed) : follower_.SeeNoJob(elapsed);
    is_known_ = exists;
    for (const Follower::Line& line : step.lines) {
      last_word_ = line.word;
      Print(
          line.word, line.message,
          step.end == Follower::End::kWell && &line == &step.lines.back() ? std::optional<int>(kExitOk) : std::nullopt);
    }
    switch (step.end) {
      case Follower::End::kNotYet:
        return std::nullopt;
      case Follower::End::kWell:
        return kExitOk;
      case Follower::End::kDeleted:
        return End("deleted", "the job was deleted", kExitRefused);
      case Follower::End::kFailed:
        return EndWithFailedJob();
      case Follower::End::kBlocked:
        return EndIfConfirmed();
    }
    return std::nullopt;
  }

  // Only a fresh report has the logs.
  int EndWithFailedJob() {
    try {
      WhyReport fresh = ReportOnJobInCluster(*client_, question_);
      if (fresh.progress.uid == report_.progress.uid) report_ = std::move(fresh);
    } catch (const Failure& failure) {
      report_.logs = {.left_out = {fmt::format("No log was read: {}.", Printable(failure.what()))}};
    }
    return EndWithReport("failed", "the job has failed");
  }

  // One watch may be behind another, and some things cannot be watched. So no wait ends on their word alone.
  std::optional<int> EndIfConfirmed() {
    follower_.StartPatienceOver();
    WhyReport fresh = ReportOnJobInCluster(*client_, question_);
    if (!follower_.IsConfirmedBy(fresh.diagnosis, fresh.progress)) {
      view_.Reread();
      return std::nullopt;
    }
    report_ = std::move(fresh);
    return EndWithReport("stuck", "something must change");
  }

  int EndWithReport(std::string_view word, const std::string& otherwise) {
    const Cause* cause = BlockingCause(report_.diagnosis);
    // In text the report says the rest.
    End(word, options_.as_json && cause != nullptr ? cause->message : otherwise, kExitRefused);
    if (!options_.as_json) fmt::print("\n{}", WhyAsText(report_, screen_));
    return kExitRefused;
  }

  std::string LastWord(const std::string& what) const {
    if (outage_since_) return fmt::format("{}; the cluster cannot be read: {}", what, outage_);
    if (last_word_.empty()) return what + ", before the job could be judged";
    if (!is_known_) return what + "; the job is gone";
    std::string text = what + (report_.progress.phase == Phase::kRunning ? "; the job may not be running yet"
                                                                         : "; the job does not run yet");
    if (const std::string place = WordPlace(report_.progress.queue); !place.empty()) text += ", and is " + place;
    if (!report_.diagnosis.causes.empty()) text += ": " + report_.diagnosis.causes.front().message;
    return text;
  }

  int End(std::string_view word, const std::string& message, int exit_code) {
    Print(word, message, exit_code);
    return exit_code;
  }

  void Print(std::string_view word, const std::string& message, std::optional<int> exit_code) const {
    const Time now = CurrentTime();
    if (options_.as_json) {
      Json line = WhyAsJson(report_);
      if (!is_known_) line = {{"job", line["job"]}};
      line.update({{"time", FormatTime(now)}, {"event", word}, {"message", message}});
      if (exit_code) line["exitCode"] = *exit_code;
      fmt::print("{}\n", DumpJson(line));
    } else {
      fmt::print("{}", WatchLineAsText(now, word, message, screen_));
    }
    if (std::fflush(stdout) != 0) throw LostSight("cannot write to standard output");
  }

  Client* client_;
  JobQuestion question_;
  WatchOptions options_;
  const Screen screen_ = Screen::OfStandardOutput();
  const WatchClock::time_point began_ = WatchClock::now();
  WatchAlarm alarm_;
  WatchedView view_;
  KeptAnswer order_;
  const Kind* kind_ = nullptr;
  std::string resource_;
  Follower follower_;
  WhyReport report_;       // The latest.
  bool is_known_ = false;  // That report is of a job that still exists.
  std::string_view last_word_;
  std::optional<WatchClock::time_point> outage_since_;
  std::string outage_;
  bool told_of_outage_ = false;
};

}  // namespace

int WatchJob(Client& client, const JobQuestion& question, const WatchOptions& options) {
  return JobWatch(client, question, options).Run();
}

}  // namespace jobgate
