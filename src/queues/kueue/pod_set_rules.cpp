// The kueue/ rules, which say what Kueue's webhook refuses or ignores in a manifest.
#include <algorithm>
#include <map>

#include "base/text.h"
#include "kube/owner.h"
#include "queues/kueue/pod_sets.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::kueue {
namespace {

void CheckPodSets(const Workload& job, Findings& out) {
  const Field queue = job.labels[kKueueQueueLabel];
  // Kueue manages only the kinds that it can suspend.
  if (job.roles.size() <= kMostPodSets || !queue || job.suspend.nowhere()) return;
  out.Warn(launch::OwnField(job.roles[kMostPodSets].field, queue),
           fmt::format("Kueue takes up to {} pod templates in one job and this has {}, so it stays suspended",
                       kMostPodSets, job.roles.size()),
           "use replicas for templates that are alike, or split the job");
}

// With no label the job may be in a cluster that has no Kueue.
void ReportRefusal(const Workload& job, const Field& field, std::string message, std::string fix, Findings& out) {
  out.Add(job.labels[kKueueQueueLabel].exists(), field, std::move(message), std::move(fix));
}

// Kueue lowers the parallelism of a Job that it admits in part, and checked the annotations against the one before.
bool MayBeAdmittedInPart(const Workload& job) {
  return job.root["metadata"]["uid"] && !job.suspend.is_true() &&
         BatchJobOf(job)["metadata"]["annotations"][kMinParallelismAnnotation];
}

struct GroupMember {
  const Role* role;
  TopologyRequest request;
};

// For the other kinds, Kueue's webhook lets such a group pass, and its scheduler places it in some other way.
bool HasGroupsValidated(const Workload& job) {
  const std::string_view version = job.root["apiVersion"].text();
  return version == "kubeflow.org/v2beta1" || IsLeaderWorkerSet(job) ||
         Contains({"jobset.x-k8s.io", "ray.io"}, GroupOf(version));
}

void CheckGroup(const Workload& job, const std::vector<GroupMember>& members, Findings& out) {
  const bool is_refused = job.labels[kKueueQueueLabel] && HasGroupsValidated(job);
  const TopologyRequest& last = members.back().request;
  const std::string group = "the group " + Show(last.group);
  if (members.size() != 2) {
    out.Add(is_refused, last.group,
            fmt::format("{} has {}, and Kueue takes exactly 2", group, Count(std::ssize(members), "pod set")),
            "give that name to one leader and one set of workers");
  } else if (PodSetCount(job, *members[0].role) != 1 && PodSetCount(job, *members[1].role) != 1) {
    out.Add(is_refused, last.group, fmt::format("neither pod set of {} is a single pod, as Kueue requires", group),
            "group one leader with its workers");
  } else if (const TopologyRequest& first = members[0].request;
             first.required.text() != last.required.text() || first.preferred.text() != last.preferred.text()) {
    out.Add(is_refused, last.field(), fmt::format("the two pod sets of {} ask for different topologies", group),
            "give both the same annotation");
  }
}

void CheckMisplacedAnnotations(const Workload& job, Findings& out) {
  for (const auto [key, value] : job.root["metadata"]["annotations"].members()) {
    if (!key.starts_with(kPodSetPrefix) || job.roles.empty() || !job.unchecked.empty()) continue;
    const auto has_it = [name = key](const Role& role) { return role.pod["metadata"]["annotations"][name].exists(); };
    if (std::ranges::any_of(job.roles, has_it)) continue;
    out.Warn(value, "Kueue reads this annotation only from a pod template, so here it does nothing",
             "move it to the metadata of the pod template");
    return;
  }
}

void CheckTopologyAnnotations(const Workload& job, Findings& out) {
  CheckMisplacedAnnotations(job, out);
  std::map<std::string_view, std::vector<GroupMember>> groups;
  bool is_sound = true;
  for (const Role& role : job.roles) {
    if (!role.pod["metadata"]["annotations"] || !CanQueue(job) || MayBeAdmittedInPart(job)) continue;
    const TopologyRequest request(job, role);
    for (const TopologyRequest::Fault& fault : request.faults)
      ReportRefusal(job, fault.field, fault.message, fault.fix, out);
    is_sound = is_sound && request.faults.empty();
    if (request.group) groups[request.group.text()].push_back({&role, request});
  }
  // A LeaderWorkerSet's group of one pod still has a pod set for its workers, of which there is no role here.
  const bool has_all_pod_sets = job.unchecked.empty() && !(IsLeaderWorkerSet(job) && job.roles.size() == 1);
  if (groups.empty() || !is_sound || !has_all_pod_sets) return;
  for (const auto& [name, members] : groups) CheckGroup(job, members, out);
}

void CheckPartialAdmission(const Workload& job, Findings& out) {
  const Field batch_job = BatchJobOf(job);
  const Field least = (batch_job ? batch_job : job.root)["metadata"]["annotations"][kMinParallelismAnnotation];
  if (!least || MayBeAdmittedInPart(job) || job.roles.empty()) return;
  if (!batch_job) {
    out.Warn(least, "Kueue admits only a batch Job in part, so this job waits for quota for all its pods",
             "remove the annotation");
    return;
  }
  const int64_t pods = job.roles.front().replicas;
  if (const int64_t count = ReadGoInteger(least.text()).value_or(0); count < 1 || count >= pods) {
    ReportRefusal(job, least,
                  fmt::format("Kueue takes a minimum of 1 or more that is below the Job's {}, and this is {}",
                              Count(pods, "pod"), Show(least)),
                  pods > 1 ? fmt::format("use {} or less", pods - 1) : "remove the annotation", out);
  } else if (batch_job["metadata"]["annotations"][kKueueElasticAnnotation].text() == "true") {
    ReportRefusal(job, least, "Kueue does not admit an elastic Job in part", "remove one of the two annotations", out);
  }
}

constexpr Rule kPodSetRules[] = {
    {{.id = "kueue/pod-sets",
      .severity = Severity::kWarning,
      .why = "Kueue makes a pod set of each pod template, and its Workload takes 18 in v0.19, and fewer in older "
             "releases. A job with more gets no Workload, and stays suspended.",
      .example = R"(kind: JobSet
metadata:
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  replicatedJobs:
    - {name: a, template: &job {spec: {template: ...}}}
    - {name: b, template: *job}
    - {name: c, template: *job}
    - {name: d, template: *job}
    - {name: e, template: *job}
    - {name: f, template: *job}
    - {name: g, template: *job}
    - {name: h, template: *job}
    - {name: i, template: *job}
    - {name: j, template: *job}
    - {name: k, template: *job}
    - {name: l, template: *job}
    - {name: m, template: *job}
    - {name: n, template: *job}
    - {name: o, template: *job}
    - {name: p, template: *job}
    - {name: q, template: *job}
    - {name: r, template: *job}
    - {name: s, template: *job})",
      .fix = "Use replicas for templates that are alike, or split the job."},
     {CheckPodSets}},
    {{.id = "kueue/topology",
      .why = "Kueue refuses a job whose topology annotations contradict each other or cannot be read, and ignores "
             "those that are not on a pod template.",
      .example = R"(kind: JAXJob
metadata:
  labels: {kueue.x-k8s.io/queue-name: research}
spec:
  jaxReplicaSpecs:
    Worker:
      replicas: 2
      template:
        metadata:
          annotations: {kueue.x-k8s.io/podset-slice-required-topology: example.com/rack}
        spec:
          containers: [{name: jax, image: "r.io/a:1"}])",
      .fix = "Change the annotation that the finding names."},
     {CheckTopologyAnnotations}},
    {{.id = "kueue/partial-admission",
      .why = "Kueue refuses a batch Job whose job-min-parallelism is not from 1 to one less than its pods. On any "
             "other kind the annotation does nothing.",
      .example = R"(apiVersion: batch/v1
kind: Job
metadata:
  labels: {kueue.x-k8s.io/queue-name: research}
  annotations: {kueue.x-k8s.io/job-min-parallelism: "4"}
spec:
  parallelism: 4
  template: ...)",
      .fix = "Give a number below the Job's parallelism, or remove the annotation."},
     {.on_create = CheckPartialAdmission}},
};

}  // namespace

RuleTable PodSetRules() { return kPodSetRules; }

}  // namespace jobgate::kueue
