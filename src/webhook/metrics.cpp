#include "webhook/metrics.h"

#include <prometheus/gauge.h>
#include <prometheus/text_serializer.h>

namespace jobgate {
namespace {

prometheus::Family<prometheus::Counter>& CounterFamily(prometheus::Registry& registry, const char* name,
                                                       const char* help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

// The readings of one scrape, as metrics.
class ScrapeSheet {
 public:
  void Gauge(const char* name, const char* help, double value, const prometheus::Labels& labels = {}) {
    prometheus::BuildGauge().Name(name).Help(help).Register(registry_).Add(labels).Set(value);
  }
  void Flag(const char* name, const char* help, bool value) { Gauge(name, help, value ? 1 : 0); }
  void Total(const char* name, const char* help, uint64_t value) {
    CounterFamily(registry_, name, help).Add({}).Increment(static_cast<double>(value));
  }
  void Expiry(const char* certificate, Time time) {
    Gauge("jobgate_certificate_expiry_timestamp_seconds", "When a certificate in use expires.",
          static_cast<double>(time.time_since_epoch().count()), {{"certificate", certificate}});
  }
  void ByKind(const char* name, const char* help, const std::map<std::string, int64_t>& counts) {
    for (const auto& [kind, count] : counts) Gauge(name, help, static_cast<double>(count), {{"kind", kind}});
  }
  std::string Render() const { return prometheus::TextSerializer().Serialize(registry_.Collect()); }

 private:
  prometheus::Registry registry_;
};

void AddControllerCounts(const ControllerCounts& counts, ScrapeSheet& sheet) {
  sheet.Flag("jobgate_controller_leader", "1 on the replica that holds the Lease.", counts.leader);
  sheet.Flag("jobgate_cache_synced", "1 if every kind in the cluster is listed and watched.", counts.synced);
  sheet.ByKind("jobgate_cached_objects", "Objects in the watch cache.", counts.cached_objects);
  sheet.ByKind("jobgate_stuck_jobs", "Jobs to which no operator has given a state in time.", counts.stuck_jobs);
  sheet.Total("jobgate_controller_writes_total", "Writes to jobs.", counts.writes);
  sheet.Total("jobgate_controller_errors_total", "The controller's failed calls to the API server.", counts.errors);
}

std::string RenderReadings(const Readings& readings) {
  ScrapeSheet sheet;
  sheet.Gauge("jobgate_policy_info", "The hash of the policy in force.", 1, {{"hash", readings.policy_hash}});
  sheet.Flag("jobgate_policy_broken", "1 while the policy's files do not load.", readings.policy_broken);
  sheet.Flag("jobgate_observe", "1 if nothing is refused or patched.", readings.observe);
  sheet.Gauge("jobgate_open_connections", "Open connections.", static_cast<double>(readings.open_connections));
  sheet.Expiry("serving", readings.serving_expiry);
  if (readings.authority_expiry) sheet.Expiry("authority", *readings.authority_expiry);
  sheet.Total("jobgate_certificate_errors_total", "Failed attempts to load, renew or publish a certificate.",
              readings.certificate_errors);
  if (readings.controller) AddControllerCounts(*readings.controller, sheet);
  return sheet.Render();
}

std::string_view SeverityLabel(const Finding& finding) {
  if (finding.severity == Severity::kError) return "error";
  return finding.action == Action::kAudit ? "audit" : "warning";
}

}  // namespace

Metrics::Metrics()
    : latency_(&prometheus::BuildHistogram()
                    .Name("jobgate_request_duration_seconds")
                    .Help("From a request's last byte to its answer.")
                    .Register(registry_)),
      requests_(CounterFamily(registry_, "jobgate_requests_total", "Reviews that were answered."),
                {"route", "kind", "operation", "outcome"}),
      findings_(CounterFamily(registry_, "jobgate_findings_total", "Findings that were reported."),
                {"rule", "severity"}),
      rejections_(CounterFamily(registry_, "jobgate_rejected_requests_total", "Requests turned away unjudged."),
                  {"reason"}),
      policy_reloads_(CounterFamily(registry_, "jobgate_policy_reloads_total", "Changes to the policy's files."),
                      {"result"}) {
  // An alert on a rate misses the first increment of a series that did not start at zero.
  for (const char* result : {"loaded", "broken"}) policy_reloads_.At({result});
  for (const char* reason : {"overloaded", "timeout", "too-large", "error"}) rejections_.At({reason});
}

prometheus::Histogram& Metrics::Latency(std::string_view route) {
  return latency_->Add({{"route", std::string(route)}},
                       prometheus::Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                                               0.025, 0.1, 0.25, 1, 5});
}

void Metrics::CountAnswer(std::string_view route, const Answer& answer) {
  requests_.At({route, answer.kind, answer.operation, answer.outcome}).Increment();
}

void Metrics::CountFindings(const Answer& answer) {
  for (const Finding& finding : answer.findings) findings_.At({finding.rule, SeverityLabel(finding)}).Increment();
}

void Metrics::CountRejection(std::string_view reason) { rejections_.At({reason}).Increment(); }

void Metrics::CountPolicyReload(bool loaded) { policy_reloads_.At({loaded ? "loaded" : "broken"}).Increment(); }

std::string Metrics::Render(const Readings& readings) const {
  return prometheus::TextSerializer().Serialize(registry_.Collect()) + RenderReadings(readings);
}

}  // namespace jobgate
