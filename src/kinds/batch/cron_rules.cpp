// What a CronJob must meet beyond its Job's spec.
#include <algorithm>

#include "kinds/batch/batch.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr size_t kLongestCronName = 52;
constexpr std::string_view kConcurrencyPolicies[] = {"Allow", "Forbid", "Replace"};

void CheckCronName(const Workload& job, Findings& out) {
  if (job.name.size() > kLongestCronName) {
    out.Error(job.name_field,
              fmt::format("the name has {} characters, and a CronJob's may have {}", job.name.size(), kLongestCronName),
              "shorten it by " + Count(static_cast<int64_t>(job.name.size() - kLongestCronName), "character"));
  }
  // Each Job is named after the minute of its run, counted from 1970.
  CheckIndexedHostName(job, job.name + "-xxxxxxxx", out);
}

void CheckSchedule(const Workload& job, Findings& out) {
  const Field field = job.root["spec"]["schedule"];
  const std::string_view text = field.text();
  if (text.empty()) {
    if (job.root["spec"]) out.Error(field, "the CronJob has no schedule", "set schedule, as in \"0 3 * * *\"");
    return;
  }
  if (text.find("TZ") != std::string_view::npos) return;
  const ScheduleReading reading = ReadSchedule(text);
  if (!reading.fault.empty()) {
    out.Error(field, fmt::format("the schedule {} {}", Show(field), reading.fault), reading.fix);
  } else if (reading.never_comes) {
    out.Warn(field, fmt::format("the date in the schedule {} never comes", Show(field)),
             "correct the day or the month; to start the Jobs only by hand, set suspend: true");
  }
}

void CheckZoneInSchedule(const Workload& job, Findings& out) {
  const Field field = job.root["spec"]["schedule"];
  if (field.text().find("TZ") == std::string_view::npos) return;
  out.Error(field, fmt::format("the schedule {} has a time zone in it", Show(field)), "move the zone to spec.timeZone");
}

// Only the API server has the list of zones, so this goes by their form.
bool MayBeZoneName(std::string_view name) {
  const auto is_allowed = [](char c) {
    return IsAsciiAlphanumeric(c) || std::string_view("._+-/").find(c) != std::string_view::npos;
  };
  const auto is_bad_part = [](std::string_view part) {
    return part.empty() || part == "." || part == ".." || part[0] == '-';
  };
  const bool is_offset =
      name.starts_with("UTC+") || name.starts_with("UTC-") || name.starts_with('+') ||
      (name.size() > 4 && (name.starts_with("GMT+") || name.starts_with("GMT-")) && name.substr(4) != "0");
  return std::ranges::all_of(name, is_allowed) && std::ranges::none_of(Split(name, '/'), is_bad_part) && !is_offset &&
         Lower(name) != "local";
}

void CheckTimeZone(const Workload& job, Findings& out) {
  const Field zone = job.root["spec"]["timeZone"];
  if (!zone) return;
  if (!MayBeZoneName(zone.text())) {
    out.Error(zone, fmt::format("{} is not the name of a time zone", Show(zone)),
              "write one such as Europe/Oslo or Etc/UTC");
  } else if (zone.text()[0] >= 'a') {
    out.Warn(zone, fmt::format("the names of time zones have capitals, and {} starts with none", Show(zone)),
             "write it as in Europe/Oslo or UTC");
  }
}

void CheckCronOptions(const Workload& job, Findings& out) {
  const Field spec = job.root["spec"];
  CheckOneOf(spec["concurrencyPolicy"], kConcurrencyPolicies, out);
  for (const char* key : {"startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"}) {
    CheckAtLeast(spec[key], 0, out);
  }
  const Field job_spec = spec["jobTemplate"]["spec"];
  for (const Field& field :
       {job_spec["selector"], job_spec["manualSelector"].is_true() ? job_spec["manualSelector"] : Field()}) {
    if (field)
      out.Error(field, "Kubernetes makes the selector of a CronJob's Jobs itself", "remove " + FieldName(field));
  }
}

void WarnOfMisplacedQueue(const Workload& job, Findings& out) {
  const Field label = job.root["metadata"]["labels"][kKueueQueueLabel];
  if (!label || job.queue) return;
  out.Warn(label, "Kueue does not look at a CronJob, so its Jobs will run outside the queue",
           "move the label to spec.jobTemplate.metadata.labels");
}

constexpr Rule kCronRules[] = {
    {{.id = "cron/name",
      .why = "A CronJob's name has at most 52 characters. Its Jobs' names have 9 more, and those of Indexed Jobs must "
             "still make host names.",
      .example = R"(kind: CronJob
metadata: {name: eval.nightly}
spec:
  schedule: "@daily"
  jobTemplate: {spec: {completionMode: Indexed, completions: 2, template: ...}})",
      .fix = "Use a shorter name, of lower-case letters, digits and -."},
     {CheckCronName}},
    {{.id = "cron/schedule",
      .why = "A schedule has five fields, or is a word such as @daily. Kubernetes knows no seconds, no weekday 7, no L "
             "and no #.",
      .example = R"({kind: CronJob, spec: {schedule: "0 3 * * 7", jobTemplate: {spec: {template: ...}}}})",
      .fix = "Write minute, hour, day of the month, month and day of the week, with 0 for Sunday."},
     {CheckSchedule}},
    {{.id = "cron/zone-in-schedule",
      .why = "The API server refuses TZ or CRON_TZ in a new schedule.",
      .example = R"({kind: CronJob, spec: {schedule: "TZ=UTC 0 3 * * *", jobTemplate: {spec: {template: ...}}}})",
      .fix = "Move the zone to timeZone."},
     {.on_create = CheckZoneInSchedule}},
    {{.id = "cron/time-zone",
      .why = "timeZone is a name from the tz database. An offset, or Local, is refused.",
      .example =
          R"({kind: CronJob, spec: {schedule: "@daily", timeZone: UTC+2, jobTemplate: {spec: {template: ...}}}})",
      .fix = "Write a name such as Europe/Oslo."},
     {CheckTimeZone}},
    {{.id = "cron/options",
      .why = "The API server refuses an unknown concurrencyPolicy, a negative limit, and a selector in the Job's "
             "template.",
      .example = R"(kind: CronJob
spec: {schedule: "@daily", concurrencyPolicy: Never, jobTemplate: {spec: {template: ...}}})",
      .fix = "Correct the value, or remove the field to get the default."},
     {CheckCronOptions}},
    {{.id = "cron/queue-label",
      .severity = Severity::kWarning,
      .why = "Kueue queues Jobs, which do not get their CronJob's labels.",
      .example = R"(kind: CronJob
metadata:
  labels: {kueue.x-k8s.io/queue-name: research}
spec: {schedule: "@daily", jobTemplate: {spec: {template: ...}}})",
      .fix = "Put the label in spec.jobTemplate.metadata.labels."},
     {WarnOfMisplacedQueue}},
};

}  // namespace

RuleTable CronJobRules() { return kCronRules; }

}  // namespace jobgate
