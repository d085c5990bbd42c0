#pragma once

#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include <optional>
#include <string>

#include "controller/controller.h"
#include "webhook/admission.h"
#include "webhook/counter_table.h"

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
  std::optional<ControllerCounts> controller;
};

// The server's /metrics. No label holds anything that a user chose. Threads may share it.
class Metrics {
 public:
  Metrics();

  // Look it up once for a route, not for each request.
  prometheus::Histogram& Latency(std::string_view route);
  void CountAnswer(std::string_view route, const Answer& answer);
  void CountFindings(const Answer& answer);
  void CountRejection(std::string_view reason);
  void CountPolicyReload(bool loaded);

  // Prometheus's text format.
  std::string Render(const Readings& readings) const;

 private:
  prometheus::Registry registry_;
  prometheus::Family<prometheus::Histogram>* latency_;
  CounterTable<4> requests_;
  CounterTable<2> findings_;
  CounterTable<1> rejections_;
  CounterTable<1> policy_reloads_;
};

}  // namespace jobgate
