// How a RayJob finds its cluster, and hands its work to it.
#include "kinds/ray/pods.h"
#include "kinds/ray/ray.h"
#include "validate/checks.h"
#include "validate/launch/shell.h"

namespace jobgate::ray {
namespace {

constexpr std::string_view kModes[] = {kJobMode, "HTTPMode", kInteractiveMode, kSidecarMode};

bool Retries(const View& view) { return view.spec["backoffLimit"].integer().value_or(0) > 0; }

void CheckJobCluster(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Field selector = view.spec["clusterSelector"];
  if (out.Broken(selector)) return;
  if (!view.selects_cluster) {
    if (view.cluster) return;
    out.Error(view.cluster, "the job neither describes a cluster nor selects one",
              "add rayClusterSpec, or a clusterSelector with ray.io/cluster");
    return;
  }
  if (selector["ray.io/cluster"].text().empty()) {
    out.Error(selector, "clusterSelector does not name a cluster", "set ray.io/cluster there to a RayCluster's name");
  }
  if (job.suspend.is_true()) RefuseBeside(job.suspend, "clusterSelector", out);
  if (Retries(view)) RefuseBeside(view.spec["backoffLimit"], "clusterSelector", out);
  if (view.mode == kSidecarMode) {
    out.Error(view.spec["submissionMode"], "SidecarMode cannot add its container to a cluster that already runs",
              "remove submissionMode, or describe the cluster in rayClusterSpec");
  }
  if (view.cluster) {
    out.Warn(view.cluster, "rayClusterSpec is not used, since there is a clusterSelector", "remove one of the two");
  }
}

void CheckSidecarMode(const View& view, Findings& out) {
  for (const char* key : {"submitterPodTemplate", "submitterConfig"}) RefuseBeside(view.spec[key], kSidecarMode, out);
  const Field restart = view.cluster["headGroupSpec"]["template"]["spec"]["restartPolicy"];
  if (Contains({"", "Never"}, restart.text())) return;
  out.Error(restart, fmt::format("in SidecarMode the head cannot have the restart policy {}", Show(restart)),
            "remove restartPolicy, or set it to Never");
}

void CheckSubmitterJob(const View& view, Findings& out) {
  CheckAtLeast(view.spec["submitterConfig"]["backoffLimit"], 0, out);
  const Field pod = view.spec["submitterPodTemplate"]["spec"];
  const Field restart = pod["restartPolicy"];
  if (!pod.is_object() || Contains({"Never", "OnFailure"}, restart.text())) return;
  out.Error(restart,
            fmt::format("the submitter is a batch Job, whose pod cannot have the restart policy {}",
                        restart.text().empty() ? "Always, which is the default" : Show(restart)),
            "set restartPolicy to Never");
}

// The operator compares versions to build the submit command, but only if there is metadata to pass.
void CheckMetadataVersion(const View& view, Findings& out) {
  const Field field = view.cluster["rayVersion"];
  if (view.spec["metadata"].size() == 0 || field.text().empty()) return;
  const std::optional<Version> version = ParseVersion(field.text());
  if (version && version->IsAtLeast(2, 6) && (version->suffix.empty() || version->suffix.starts_with('+'))) return;
  out.Error(field, fmt::format("spec.metadata needs a release of Ray from 2.6 on, and rayVersion is {}", Show(field)),
            "write a version such as \"2.52.0\", or remove rayVersion");
}

void CheckSubmission(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  const Field mode = view.spec["submissionMode"];
  if (out.Broken(mode) || !CheckOneOf(mode, kModes, out)) return;
  if (view.mode == kInteractiveMode) {
    if (Retries(view)) RefuseBeside(view.spec["backoffLimit"], kInteractiveMode, out);
    return;
  }
  if (view.mode == kSidecarMode) CheckSidecarMode(view, out);
  if (view.mode == kJobMode) CheckSubmitterJob(view, out);
  if (view.mode == kJobMode || view.mode == kSidecarMode) CheckMetadataVersion(view, out);
  const Field command = view.spec["submitterPodTemplate"]["spec"]["containers"].item(0)["command"];
  const bool has_own_command =
      view.mode == kJobMode && (command.size() > 0 || out.Broken(view.spec["submitterPodTemplate"]));
  if (const Field entrypoint = view.spec["entrypoint"];
      Trim(entrypoint.text()).empty() && !has_own_command && view.spec) {
    out.Error(entrypoint, "the job has nothing to run", "set entrypoint, as in \"python train.py\"");
  }
}

// The operator pastes the entrypoint after `ray job submit --` in a script of the submitter's.
void CheckEntrypointIsOneCommand(const Workload& job, Findings& out) {
  const View& view = ViewOf(job);
  if (!SubmitsEntrypoint(view) || (view.mode != kJobMode && view.mode != kSidecarMode)) return;
  const Field entrypoint = view.spec["entrypoint"];
  const auto commands = launch::SplitScript(entrypoint.text(), 0);
  if (!commands || commands->size() < 2) return;
  out.Warn(entrypoint,
           fmt::format("only the first of these {} commands goes to Ray, and the rest run in the submitter",
                       commands->size()),
           "write bash -c '...' around them");
}

void CheckJobLimits(const Workload& job, Findings& out) {
  const Field spec = ViewOf(job).spec;
  CheckAtLeast(spec["activeDeadlineSeconds"], 1, out);
  CheckAtLeast(spec["backoffLimit"], 0, out);
  CheckAtLeast(spec["ttlSecondsAfterFinished"], 0, out);
}

void CheckRuntimeEnvironment(const Workload& job, Findings& out) {
  CheckEmbeddedYaml(ViewOf(job).spec["runtimeEnvYAML"], out);
}

constexpr Rule kRayJobRules[] = {
    {{.id = "ray/job-cluster",
      .why =
          "A RayJob needs a cluster of its own, or the name of one that runs. On one that runs it cannot be suspended "
          "or retried.",
      .example = "{kind: RayJob, spec: {entrypoint: python train.py, clusterSelector: {name: shared}}}",
      .fix = "Give it rayClusterSpec, or a clusterSelector with ray.io/cluster."},
     {CheckJobCluster}},
    {{.id = "ray/submission",
      .why = "The work is submitted only once the whole cluster is up. With an unknown mode, no entrypoint or a bad "
             "submitter, that cluster then idles.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  submissionMode: HttpMode
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Set entrypoint, and give a submitter's template the restart policy Never."},
     {CheckSubmission}},
    {{.id = "ray/entrypoint",
      .severity = Severity::kWarning,
      .why =
          "KubeRay writes the entrypoint after `ray job submit` in a shell script. What follows &&, | or a new line is "
          "run by that shell, outside the cluster.",
      .example = R"(kind: RayJob
spec:
  entrypoint: cd /app && python train.py
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Write bash -c 'cd /app && python train.py'."},
     {CheckEntrypointIsOneCommand}},
    {{.id = "ray/job-limits",
      .why = "KubeRay fails a RayJob with a negative limit, or a deadline of 0.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  activeDeadlineSeconds: 0
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Use a positive number, or leave the field out."},
     {CheckJobLimits}},
    {{.id = "ray/runtime-env",
      .why = "runtimeEnvYAML is YAML inside a string, which kubectl does not read. KubeRay fails a job in which it is "
             "no map.",
      .example = R"(kind: RayJob
spec:
  entrypoint: python train.py
  runtimeEnvYAML: "pip: [torch"
  rayClusterSpec: {headGroupSpec: {template: ...}})",
      .fix = "Correct the YAML at the line that the finding names.",
      .about_secret = true},
     {CheckRuntimeEnvironment}},
};

}  // namespace

RuleTable JobRules() { return kRayJobRules; }

}  // namespace jobgate::ray
