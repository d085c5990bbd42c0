#pragma once

#include <prometheus/counter.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "controller/controller.h"
#include "webhook/admission.h"

namespace jobgate {

// What is read from other parts at each scrape, and not counted here.
struct Readings {
  std::string policy_hash;
  bool policy_broken = false;
  bool observe = false;
  size_t open_connections = 0;
  Time serving_expiry;
  std::optional<Time> authority_expiry;
  uint64_t certificate_errors = 0;
  uint64_t dropped_log_lines = 0;
  std::optional<ControllerCounts> controller;
};

// Admits the first so many distinct values of a label, so that no user can grow the metrics without bound. Threads may
// share it.
class LabelLimit {
 public:
  explicit LabelLimit(size_t most) : most_(most) {}

  bool Admits(const std::string& value);
  size_t most() const { return most_; }

 private:
  size_t most_;
  std::mutex mutex_;
  std::set<std::string> admitted_;
};

// The server's /metrics. Threads may share it.
class Metrics {
 public:
  // With `namespaces` above 0, reviews, refusals and stuck jobs have a namespace label, which takes that many values
  // and "_other".
  explicit Metrics(size_t namespaces = 0);

  // Look it up once for a route, not for each request.
  prometheus::Histogram& Latency(std::string_view route);
  void CountAnswer(std::string_view route, const Answer& answer);
  void CountFindings(const Answer& answer);
  void CountRejection(std::string_view reason);
  void CountPolicyReload(bool loaded);

  // Prometheus's text format.
  std::string Render(const Readings& readings) const;

 private:
  using Counters = prometheus::Family<prometheus::Counter>;

  prometheus::Labels NamespaceLabel(const Answer& answer);
  void CountRefusal(const Answer& answer);

  prometheus::Registry registry_;
  prometheus::Family<prometheus::Histogram>* latency_;
  Counters* requests_;
  Counters* exceptions_;
  Counters* findings_;
  Counters* unchecked_;
  Counters* refusals_;
  Counters* rejections_;
  Counters* policy_reloads_;
  mutable LabelLimit namespaces_;
  LabelLimit rules_;
  LabelLimit refusal_series_;
};

}  // namespace jobgate
