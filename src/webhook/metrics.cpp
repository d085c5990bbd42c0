#include "webhook/metrics.h"

#include <fmt/core.h>
#include <prometheus/gauge.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <vector>

namespace jobgate {
namespace {

// No namespace, rule or policy can have this name.
constexpr const char* kOtherLabelValue = "_other";
constexpr size_t kMaxLabelValueBytes = 253;
// Policies name their own rules, and may come and go.
constexpr size_t kMaxRuleLabels = 2000;
constexpr size_t kMaxRefusalSeries = 5000;
constexpr size_t kMaxStuckSeries = 2500;  // There are two metrics of them.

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
  sheet.ByKind("jobgate_cache_skipped_objects", "Objects that the cache has no room for.", counts.skipped_objects);
  sheet.ByKind("jobgate_cache_forbidden", "1 for a kind that jobgate may not list and watch.", counts.forbidden);
  sheet.ByKind("jobgate_policy_objects_unavailable",
               "1 for a kind of policy object that has no CRD, or may not be read.", counts.policy_kinds_unavailable);
  sheet.Gauge("jobgate_policy_objects_not_ready", "Policy objects that are not in force as written.",
              static_cast<double>(counts.policies_not_ready));
  sheet.ByKind("jobgate_stuck_jobs", "Jobs to which no operator has given a state in time.", counts.stuck_jobs);
  for (const auto& [key, count] : counts.stuck.causes) {
    sheet.Gauge("jobgate_stuck_causes", "Stuck jobs, by their first cause. Only the leader counts them.",
                static_cast<double>(count), {{"kind", key.first}, {"rule", key.second}});
  }
  sheet.ByKind("jobgate_idle_gpus", "GPUs that the pods of stuck jobs hold. Only the leader counts them.",
               counts.stuck.idle_gpus);
  for (const auto& [rule, count] : counts.stuck.held_back) {
    sheet.Gauge("jobgate_stops_held_back",
                "Stuck jobs that onStuck spares, since several namespaces got their cause together.",
                static_cast<double>(count), {{"rule", rule}});
  }
  sheet.Total("jobgate_controller_writes_total", "Writes to jobs.", counts.writes);
  sheet.Total("jobgate_controller_errors_total", "The controller's failed calls to the API server.", counts.errors);
}

// The costliest groups get the first pick of the labels that are left.
void AddStuckGroups(const StuckCounts& stuck, LabelLimit& namespaces, ScrapeSheet& sheet) {
  std::vector<std::pair<std::pair<std::string, std::string>, StuckCounts::Group>> ranked(stuck.groups.begin(),
                                                                                         stuck.groups.end());
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& entry) { return entry.second.idle_gpus; });
  std::map<prometheus::Labels, StuckCounts::Group> series;
  for (const auto& [key, group] : ranked) {
    const auto& [rule, namespace_name] = key;
    // An empty label keeps a scraper that honours labels from adding jobgate's own namespace.
    std::string label;
    if (namespaces.most() > 0)
      label = series.size() < kMaxStuckSeries && namespaces.Admits(namespace_name) ? namespace_name : kOtherLabelValue;
    StuckCounts::Group& sum = series[{{"rule", rule}, {"namespace", label}}];
    sum.jobs += group.jobs;
    sum.idle_gpus += group.idle_gpus;
  }
  for (const auto& [labels, sum] : series) {
    sheet.Gauge("jobgate_stuck_jobs_by_cause", "Stuck jobs, by first cause and namespace. Only the leader counts them.",
                static_cast<double>(sum.jobs), labels);
    sheet.Gauge("jobgate_idle_gpus_by_cause", "GPUs that the pods of those jobs hold. Only the leader counts them.",
                static_cast<double>(sum.idle_gpus), labels);
  }
}

std::string RenderReadings(const Readings& readings, LabelLimit& namespaces) {
  ScrapeSheet sheet;
  sheet.Gauge("jobgate_policy_info", "The hash of the policy in force.", 1, {{"hash", readings.policy_hash}});
  sheet.Flag("jobgate_policy_broken", "1 while the policy's files do not load.", readings.policy_broken);
  sheet.Flag("jobgate_observe", "1 if nothing is refused or patched.", readings.observe);
  sheet.Gauge("jobgate_open_connections", "Open connections.", static_cast<double>(readings.open_connections));
  sheet.Expiry("serving", readings.serving_expiry);
  if (readings.authority_expiry) sheet.Expiry("authority", *readings.authority_expiry);
  sheet.Total("jobgate_certificate_errors_total", "Failed attempts to load, renew or publish a certificate.",
              readings.certificate_errors);
  sheet.Total("jobgate_log_lines_dropped_total", "Log lines that standard error did not take.",
              readings.dropped_log_lines);
  if (readings.controller) {
    AddControllerCounts(*readings.controller, sheet);
    AddStuckGroups(readings.controller->stuck, namespaces, sheet);
  }
  return sheet.Render();
}

std::string_view SeverityLabel(const Finding& finding) {
  if (finding.severity == Severity::kError) return "error";
  return finding.action == Action::kAudit ? "audit" : "warning";
}

}  // namespace

bool LabelLimit::Admits(const std::string& value) {
  const std::lock_guard lock(mutex_);
  if (admitted_.size() < most_) admitted_.insert(value);
  return admitted_.contains(value);
}

Metrics::Metrics(size_t namespaces)
    : latency_(&prometheus::BuildHistogram()
                    .Name("jobgate_request_duration_seconds")
                    .Help("From a request's last byte to its answer.")
                    .Register(registry_)),
      requests_(&CounterFamily(registry_, "jobgate_requests_total", "Reviews that were answered.")),
      exceptions_(&CounterFamily(registry_, "jobgate_exceptions_total", "Requests that a fault in jobgate ended.")),
      findings_(&CounterFamily(registry_, "jobgate_findings_total", "Findings that were reported.")),
      unchecked_(&CounterFamily(registry_, "jobgate_unchecked_total", "Jobs that were checked only in part.")),
      refusals_(&CounterFamily(registry_, "jobgate_refusals_total", "Jobs that a rule refused or had marked failed.")),
      rejections_(&CounterFamily(registry_, "jobgate_rejected_requests_total", "Requests turned away unjudged.")),
      policy_reloads_(&CounterFamily(registry_, "jobgate_policy_reloads_total", "Changes to the policy's files.")),
      namespaces_(namespaces),
      rules_(kMaxRuleLabels),
      refusal_series_(kMaxRefusalSeries) {
  // An alert on a rate misses the first increment of a series that did not start at zero.
  exceptions_->Add({});
  for (const char* result : {"loaded", "broken"}) policy_reloads_->Add({{"result", result}});
  for (const char* reason : {"overloaded", "timeout", "too-large", "error"}) rejections_->Add({{"reason", reason}});
}

prometheus::Histogram& Metrics::Latency(std::string_view route) {
  return latency_->Add({{"route", std::string(route)}},
                       prometheus::Histogram::BucketBoundaries{0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                                               0.025, 0.1, 0.25, 1, 5});
}

prometheus::Labels Metrics::NamespaceLabel(const Answer& answer) {
  if (namespaces_.most() == 0) return {};
  const std::string& name = answer.namespace_name;
  const bool own_label = name.empty() || (name.size() <= kMaxLabelValueBytes && namespaces_.Admits(name));
  return {{"namespace", own_label ? name : kOtherLabelValue}};
}

void Metrics::CountAnswer(std::string_view route, const Answer& answer) {
  prometheus::Labels labels = NamespaceLabel(answer);
  labels.emplace("route", route);
  labels.emplace("kind", answer.kind);
  labels.emplace("operation", answer.operation);
  labels.emplace("outcome", answer.outcome);
  requests_->Add(labels).Increment();
  if (answer.outcome == "error") exceptions_->Add({}).Increment();
  if (!answer.unchecked.empty()) unchecked_->Add({{"kind", std::string(answer.kind)}}).Increment();
  if (answer.outcome == "deny" || answer.outcome == "mark-failed") CountRefusal(answer);
}

// A job counts once for each rule, however many of its fields break that rule.
void Metrics::CountRefusal(const Answer& answer) {
  std::set<std::pair<std::string_view, std::string_view>> causes;
  for (const Finding& finding : answer.findings) {
    if (finding.severity == Severity::kError) causes.emplace(finding.rule, finding.policy);
  }
  const prometheus::Labels common = NamespaceLabel(answer);
  const std::string namespace_label = common.empty() ? "" : common.begin()->second;
  for (const auto& [rule, policy] : causes) {
    const bool own_series = refusal_series_.Admits(fmt::format("{} {} {}", namespace_label, rule, policy));
    prometheus::Labels labels = common;
    labels.emplace("rule", own_series ? rule : kOtherLabelValue);
    labels.emplace("policy", own_series ? policy : kOtherLabelValue);
    refusals_->Add(labels).Increment();
  }
}

void Metrics::CountFindings(const Answer& answer) {
  std::map<std::pair<std::string, std::string_view>, double> counts;
  for (const Finding& finding : answer.findings) ++counts[{finding.rule, SeverityLabel(finding)}];
  for (const auto& [key, count] : counts) {
    const auto& [rule, severity] = key;
    findings_->Add({{"rule", rules_.Admits(rule) ? rule : kOtherLabelValue}, {"severity", std::string(severity)}})
        .Increment(count);
  }
}

void Metrics::CountRejection(std::string_view reason) {
  rejections_->Add({{"reason", std::string(reason)}}).Increment();
  if (reason == "error") exceptions_->Add({}).Increment();
}

void Metrics::CountPolicyReload(bool loaded) {
  policy_reloads_->Add({{"result", loaded ? "loaded" : "broken"}}).Increment();
}

std::string Metrics::Render(const Readings& readings) const {
  return prometheus::TextSerializer().Serialize(registry_.Collect()) + RenderReadings(readings, namespaces_);
}

}  // namespace jobgate
