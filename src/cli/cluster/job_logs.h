#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "cli/cluster/screen.h"
#include "diagnose/diagnosis.h"
#include "diagnose/logs/log_reader.h"
#include "kube/client/pod_logs.h"

namespace jobgate {

// What `why` says of the logs, beside its causes.
struct LogReport {
  std::optional<LogSource> source;  // Whose `lines` these are. Set only for --logs.
  std::vector<std::string> lines;
  std::vector<std::string> left_out;  // Sentences on what was not read, and on what would tell more.

  std::string AsText(const Screen& screen) const;
  void AddTo(Json& report) const;
};

// The logs of one job, for one diagnosis, with the user's own rights.
class JobLogs : public logs::LogReader {
 public:
  enum class Use { kNone, kDiagnose, kShow };  // --no-logs, the default, and --logs.

  // Borrows `client`, which is null for a snapshot.
  JobLogs(Client* client, std::string namespace_name, Use use)
      : client_(client), namespace_name_(std::move(namespace_name)), use_(use) {}

  std::vector<logs::LogReading> Read(std::span<const logs::WantedLog> wanted, bool further_back) override;

  bool was_forbidden() const { return forbidden_; }
  // With --logs, it says on standard error if there is nothing to show.
  LogReport Report(const Diagnosis& diagnosis, const Workload& job) const;

 private:
  using Key = std::tuple<std::string, std::string, bool>;
  struct Result {
    LogTail::Outcome outcome = LogTail::Outcome::kOutOfTime;
    bool is_past_cap = false;
    bool has_more = false;
    std::string error;
    std::vector<std::string> excerpt;
  };

  std::vector<std::string> LeftOut(const Cause& cause) const;

  Client* client_;
  std::string namespace_name_;
  Use use_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::map<Key, Result> results_;
  bool was_asked_ = false;
  bool forbidden_ = false;
};

}  // namespace jobgate
