#include "kinds/batch/batch.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "job/kind/selection.h"

namespace jobgate {
namespace {

// Volcano's kind had the name Job first, in policies and in metrics.
constexpr std::string_view kQualifiedJobName = "Job.batch";

// The API server decodes these kinds itself: it lets list keys repeat, and takes `cpu: 0.5`.
constexpr SchemaOptions kBuiltInTypeOptions{.enforced_by_crd = false};

struct OneJobSpec : JobSpecs {
  OneJobSpec(JobSpec::Maker maker, const Field& job) : only(maker, job) {}
  std::vector<const JobSpec*> specs() const override { return {&only}; }

  JobSpec only;
};

void ReadJobSpec(JobSpec::Maker maker, const Field& holder, Workload& job) {
  auto specs = std::make_shared<OneJobSpec>(maker, holder);
  JobSpec& entry = specs->only;
  if (maker == JobSpec::Maker::kAuthor) entry.name = entry.metadata["name"].text();
  Role& role = job.roles.emplace_back("job", entry.spec, entry.pod);
  role.replicas = entry.pods();
  role.replicas_field = entry.spec["parallelism"];
  // Without a subdomain its pods have no names by which to find each other.
  role.wiring.needs_cluster_dns = entry.pod["spec"]["subdomain"].exists();
  job.ttl = entry.spec["ttlSecondsAfterFinished"];
  job.deadlines = {entry.spec["activeDeadlineSeconds"]};
  kJobSpecsSlot.Fill(job, std::move(specs));
}

class BatchJob : public Kind {
 public:
  BatchJob()
      : Kind({.group = kBatchJobType.group,
              .version = kBatchJobType.version,
              .kind = kBatchJobType.kind,
              .plural = kBatchJobType.plural,
              .schema_file = "batch.yaml",
              .schema = "BatchJob",
              .schema_options = kBuiltInTypeOptions,
              .has_common_name = true,
              .controller = {"job-controller",
                             {"system:serviceaccount:kube-system:job-controller", kControllerManagerUser}},
              .children = {{kPodType}},
              .pod_label = "batch.kubernetes.io/job-name",
              .qualified_name = kQualifiedJobName,
              .selector = SelectorFor({{.pod = {"spec", "template"}}}),
              .device_selector = DeviceSelectorFor({{.pod = {"spec", "template"}}}),
              .selected_by_names = {kQualifiedJobName}},
             WithPodRules({RequiredPodRules(), JobObjectRules(), BatchJobRules(), BatchPolicyRules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    ReadJobSpec(JobSpec::Maker::kAuthor, root, job);
    job.suspend = root["spec"]["suspend"];
    if (const Field inherited = InheritedLabels(root)) {
      job.labels = inherited;
      job.queue = inherited[kKueueQueueLabel];
    }
    return job;
  }

  // In a cluster, a Job has inherited its template's labels before any webhook runs. In a file they must be copied
  // first, since a default label would stop that.
  void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const override {
    const Field inherited = InheritedLabels(job.root);
    if (!inherited) return Kind::WritePlatformDefaults(job, defaults, edits);
    if (!defaults.labels.empty() || !defaults.queue.empty()) edits.Set({"metadata", "labels"}, inherited.cell());
    Workload labelled = job;
    labelled.labels = job.root["metadata"]["labels"];
    labelled.queue = labelled.labels[kKueueQueueLabel];
    Kind::WritePlatformDefaults(labelled, defaults, edits);
  }

  StartPlan Plan(const Workload& job) const override { return StartPlan::OnePodAtATime(job); }
  const Lifecycle* lifecycle() const override { return &BatchJobLifecycle(); }

 private:
  // A Job with no labels takes its template's.
  static Field InheritedLabels(const Field& root) {
    const Field own = root["metadata"]["labels"];
    const Field labels = root["spec"]["template"]["metadata"]["labels"];
    const bool lacks_own = !own || (own.is_object() && own.size() == 0);
    return lacks_own && labels.is_object() && labels.size() > 0 ? labels : Field();
  }
};

// Kueue reads its labels from each Job, so this takes those labels from the CronJob's template, and the rest from the
// CronJob itself.
Field WithKueuesLabelsOf(const Field& template_labels, Workload& job) {
  constexpr std::string_view kKeys[] = {kKueueQueueLabel, kKueuePriorityLabel};
  const auto is_written = [&](std::string_view key) { return job.labels[key] || template_labels[key]; };
  if (std::ranges::none_of(kKeys, is_written) || (job.labels && !job.labels.is_object())) return job.labels;
  const Path place = {"metadata", "labels"};
  Json labels = job.labels ? job.labels.ToJson() : Json::object();
  Derivation derivation{.sources = {{place, {place}}}};
  for (const std::string_view key : kKeys) {
    labels.erase(std::string(key));
    if (template_labels[key]) labels[std::string(key)] = template_labels[key].ToJson();
    derivation.sources[place / key] = {template_labels[key].path()};
  }
  Json object = {{"metadata", {{"labels", std::move(labels)}}}};
  return job.derived.emplace_back(std::make_shared<Tree>(std::move(object), std::move(derivation)))
      ->root()["metadata"]["labels"];
}

class CronJob : public Kind {
 public:
  CronJob()
      : Kind({.group = "batch",
              .version = "v1",
              .kind = "CronJob",
              .plural = "cronjobs",
              .schema_file = "batch.yaml",
              .schema = "CronJob",
              .schema_options = kBuiltInTypeOptions,
              .aliases = {"cj"},
              .has_common_name = true,
              .controller = {"cronjob-controller",
                             {"system:serviceaccount:kube-system:cronjob-controller", kControllerManagerUser}},
              .children = {{kBatchJobType}},
              .selector = SelectorFor({{.pod = {"spec", "jobTemplate", "spec", "template"}}},
                                      {{"spec", "jobTemplate", "metadata", "labels"}}),
              .device_selector = DeviceSelectorFor({{.pod = {"spec", "jobTemplate", "spec", "template"}}}),
              // Its Jobs are not judged again, so a policy for Jobs must hold for it.
              .selected_by_names = {kQualifiedJobName, "CronJob", "CronJob.batch"},
              .is_patched = false},
             WithPodRules({RequiredPodRules(), CronJobRules(), BatchJobRules(), BatchPolicyRules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    const Field job_template = root["spec"]["jobTemplate"];
    ReadJobSpec(JobSpec::Maker::kCronJob, job_template, job);
    // Workload::suspend stays nowhere, since Kueue suspends each Job and never the CronJob.
    job.queue = job_template["metadata"]["labels"][kKueueQueueLabel];
    job.labels = WithKueuesLabelsOf(job_template["metadata"]["labels"], job);
    return job;
  }

  StartPlan Plan(const Workload& job) const override { return StartPlan::OnePodAtATime(job); }
  const Lifecycle* lifecycle() const override { return &CronJobLifecycle(); }
};

}  // namespace

const Kind& BatchJobKind() {
  static const BatchJob kKind;
  return kKind;
}

const Kind& CronJobKind() {
  static const CronJob kKind;
  return kKind;
}

}  // namespace jobgate
