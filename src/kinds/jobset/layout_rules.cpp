// The jobs of a set: their number, names and order, and how they find each other.
#include <limits>

#include "kinds/jobset/jobset.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

constexpr std::string_view kPodSuffix = "-xxxxx";

void CheckJobCount(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const Field list = view.spec["replicatedJobs"];
  if (view.jobs.empty() && !out.Broken(list)) {
    out.Error(list, "there are no replicated jobs, so nothing would run", "add a job with a name and a template");
  }
  bool any_replicas = view.jobs.empty();
  for (const ReplicatedJob& entry : view.jobs) {
    if (!entry.pod["spec"] && !out.Broken(entry.field)) {
      out.Error(entry.pod["spec"]["containers"], fmt::format("job {} has no pod to run", Quote(entry.name)),
                "add template.spec.template.spec, with its containers");
    }
    any_replicas = any_replicas || entry.replicas != 0;
    if (!CheckAtLeast(entry.field["replicas"], 0, out)) continue;
    if (entry.replicas * entry.parallelism > std::numeric_limits<int32_t>::max() && entry.replicas > 1) {
      out.Error(entry.field["replicas"],
                fmt::format("{} replicas of {} pods are more than JobSet can count", entry.replicas, entry.parallelism),
                "lower replicas or parallelism");
    }
  }
  if (!any_replicas) {
    out.Warn(view.jobs.front().field["replicas"], "every job has 0 replicas, so no pod would run",
             "set replicas to 1 or more");
  }
}

// Checks each job's name, and returns the longest name that JobSet derives from those that are valid.
std::string CheckJobNames(const JobSetView& view, std::string_view job_set, Findings& out) {
  std::string longest;
  for (const ReplicatedJob& entry : view.jobs) {
    if (const Field group = entry.field["groupName"]) CheckName(group, NameFormat::kServiceName, "the group name", out);
    if (!CheckName(entry.field["name"], NameFormat::kDnsLabel, "the job name", out)) continue;
    if (const size_t least = LongestChildName("x", entry).size(); least > kMaxLabelLength) {
      out.Error(
          entry.field["name"],
          fmt::format("the job name {} leaves no room in the names of its Jobs and pods", Quote(entry.name)),
          fmt::format("shorten it by more than {}", Count(static_cast<int64_t>(least - kMaxLabelLength), "character")));
    } else if (std::string child = LongestChildName(job_set, entry); child.size() > longest.size()) {
      longest = std::move(child);
    }
  }
  return longest;
}

void CheckSetNames(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const std::string longest = CheckJobNames(view, job.name, out);
  if (view.holder == JobSetView::Holder::kRuntime || view.partial || job.name.empty() || longest.empty()) return;
  CheckChildName(job, longest, NameFormat::kServiceName, longest.ends_with(kPodSuffix) ? "the pod" : "the Job or host",
                 out);
}

void CheckSetFields(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  if (const Field subdomain = view.spec["network"]["subdomain"]; !subdomain.text().empty()) {
    CheckName(subdomain, NameFormat::kServiceName, "the subdomain", out);
  }
  if (view.holder != JobSetView::Holder::kJobSet) {
    CheckLabels(view.metadata["labels"], out);
    CheckAnnotations(view.metadata["annotations"], out);
  }
  CheckManagedBy(view.spec["managedBy"], out);
}

void CheckDependsOn(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const bool in_order = view.spec["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  for (const ReplicatedJob& entry : view.jobs) {
    const Field list = entry.field["dependsOn"];
    if (in_order && list) {
      out.Error(list, "dependsOn cannot be used together with the startup order InOrder",
                "remove startupPolicy, or every dependsOn");
      return;
    }
    if (list && list.size() == 0 && &entry == &view.jobs.front() && view.holder == JobSetView::Holder::kJobSet) {
      out.Error(list, "the first job may not have dependsOn, even an empty one", "remove it");
    }
    for (const Field dependency : list.items()) {
      const Field name = dependency["name"];
      const ReplicatedJob* other = view.Find(name.text());
      if (other == nullptr) {
        CheckJobExists(view, name, out);
      } else if (other == &entry) {
        out.Error(name, fmt::format("job {} waits for itself, so it would never be created", Show(name)),
                  "name an earlier job, or remove this entry");
      } else if (other > &entry) {
        out.Error(name, fmt::format("job {} waits for {}, which comes after it", Quote(entry.name), Show(name)),
                  fmt::format("move {} above {}", Show(name), Quote(entry.name)));
      }
    }
  }
}

bool CheckCoordinatorIndex(const Field& index, int64_t count, std::string_view noun, Findings& out) {
  const int64_t value = index.integer().value_or(0);
  if (!CheckAtLeast(index, 0, out)) return false;
  if (count < 0 || value < count) return true;
  out.Error(
      index, fmt::format("{} is {}, but the coordinator's job has {}", FieldName(index), value, Count(count, noun)),
      count > 0 ? fmt::format("count from 0: use at most {}", count - 1) : "set replicatedJob to a job that has pods");
  return false;
}

void CheckCoordinatorAddress(const Workload& job, const JobSetView& view, Findings& out) {
  const Field coordinator = view.spec["coordinator"];
  const Field subdomain = view.spec["network"]["subdomain"];
  const std::string_view name = view.holder == JobSetView::Holder::kRuntime ? std::string_view("x") : job.name;
  const bool own_subdomain = !subdomain.text().empty();
  const std::string address = fmt::format(
      "{}-{}-{}-{}.{}", name, coordinator["replicatedJob"].text(), coordinator["jobIndex"].integer().value_or(0),
      coordinator["podIndex"].integer().value_or(0), own_subdomain ? subdomain.text() : name);
  if (address.size() <= kMaxLabelLength) return;

  const size_t excess = address.size() - kMaxLabelLength;
  const bool by_name = view.holder == JobSetView::Holder::kTrainJob;
  const size_t name_excess = own_subdomain ? excess : (excess + 1) / 2;
  out.Error(by_name ? job.name_field : coordinator,
            fmt::format("the coordinator's address {} has {} characters, and the label that holds it takes {}",
                        Quote(address), address.size(), kMaxLabelLength),
            by_name ? fmt::format("shorten the name by {}", Count(static_cast<int64_t>(name_excess), "character"))
                    : "shorten the set's name or the job's, or set a short network.subdomain")
      .magnitude = static_cast<double>(address.size());
}

void CheckCoordinator(const Workload& job, Findings& out) {
  const JobSetView& view = ViewOf(job);
  const Field coordinator = view.spec["coordinator"];
  if (!coordinator || out.Broken(coordinator) || !CheckJobExists(view, coordinator["replicatedJob"], out)) return;
  const ReplicatedJob* entry = view.Find(coordinator["replicatedJob"].text());
  if (entry == nullptr) return;
  if (!entry->indexed) {
    out.Error(entry->spec["completionMode"], "the coordinator's job is NonIndexed, so its pods have no address",
              "set completionMode to Indexed");
    return;
  }
  if (!entry->completions) {
    out.Error(entry->spec["completions"], "the coordinator's job must state its completions",
              fmt::format("set completions to {}", entry->parallelism));
    return;
  }
  const bool job_fits = CheckCoordinatorIndex(coordinator["jobIndex"], entry->replicas, "replica", out);
  const bool pod_fits =
      CheckCoordinatorIndex(coordinator["podIndex"], entry->sized_later ? INT32_MAX : *entry->completions, "pod", out);
  if (job_fits && pod_fits) CheckCoordinatorAddress(job, view, out);
}

constexpr Rule kLayoutRules[] = {
    {{.id = "jobset/jobs",
      .why = "A set with no jobs, or with a negative number of replicas, is stored and never finishes.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      replicas: -1
      template:
        spec:
          template: ...)",
      .fix = "Give the set at least one job, with 0 or more replicas."},
     {CheckJobCount}},
    {{.id = "jobset/names",
      .why = "Pods are named SET-JOB-REPLICA-INDEX-xxxxx, which must be a DNS label of at most 63 characters. "
             "Trainer does not check that, so such a TrainJob is stored and its status stays empty.",
      .example = R"(kind: JobSet
metadata: {name: pretrain-the-large-model-on-all-of-last-years-tickets}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          completions: 4
          template: ...)",
      .fix = "Shorten the name, start it with a letter, and use only lower-case letters, digits and dashes."},
     {CheckSetNames}},
    {{.id = "jobset/fields",
      .why = "The subdomain names a Service, managedBy names a controller, and a runtime's labels go on the JobSet.",
      .example = R"(kind: JobSet
spec:
  network: {subdomain: my.net}
  replicatedJobs:
    - name: workers
      template:
        spec:
          template: ...)",
      .fix = "Use a DNS label for the subdomain, and a name such as example.com/controller for managedBy."},
     {CheckSetFields}},
    {{.id = "jobset/depends-on",
      .why = "A job may wait only for jobs above it. One that waits for itself is accepted and never created.",
      .example = R"(kind: JobSet
spec:
  replicatedJobs:
    - name: workers
      dependsOn: [{name: workers, status: Ready}]
      template:
        spec:
          template: ...)",
      .fix = "List each job after those that it waits for, and use either dependsOn or the startup order InOrder."},
     {CheckDependsOn}},
    {{.id = "jobset/coordinator",
      .why = "The coordinator must be a pod that will exist, and its address must fit in a label.",
      .example = R"(kind: JobSet
spec:
  coordinator: {replicatedJob: workers, podIndex: 2}
  replicatedJobs:
    - name: workers
      template:
        spec:
          completions: 2
          template: ...)",
      .fix = "Name an Indexed job that states its completions, and count its replicas and pods from 0."},
     {CheckCoordinator}},
};

}  // namespace

RuleTable JobSetLayoutRules() { return kLayoutRules; }

std::string LongestChildName(std::string_view job_set, const ReplicatedJob& job) {
  // JobSet checks the index -1 for a count of 0, though nothing gets that name.
  const auto last = [](int64_t count) { return count < 0 ? 0 : count - 1; };
  std::string name = fmt::format("{}-{}-{}", job_set, job.name, last(job.replicas));
  if (!job.indexed) return name;
  // JobSet then checks no pod's name, but the API server checks the host name of the one pod.
  if (!job.completions) return name + "-0";
  return fmt::format("{}-{}{}", name, last(*job.completions), kPodSuffix);
}

bool CheckJobExists(const JobSetView& view, const Field& name, Findings& out) {
  if (view.Find(name.text()) != nullptr) return true;
  // A job whose own name is at fault may be the one that is meant.
  if (view.Find("") != nullptr || view.jobs.empty()) return false;
  out.Error(name, fmt::format("there is no replicated job named {}", Show(name)), view.SuggestJob(name.text()));
  return false;
}

}  // namespace jobgate
