// The ways in which a job keeps its operator from joining its pods.
#include <algorithm>
#include <vector>

#include "kinds/kubeflow/kubeflow.h"
#include "kube/quantity.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::kubeflow {
namespace {

// Whether the author says where to meet, or launch/rendezvous will report that they do not.
bool HasOwnRendezvous(const launch::Startup& startup) {
  const auto counts_nodes = [](const launch::Launcher& launcher) {
    return launch::NodesOf(launcher).most > 0 || !launcher.complete;
  };
  return !startup.readable || startup.may_have_more_variables() ||
         std::ranges::any_of(startup.launchers, counts_nodes) ||
         startup.Mentions(
             {"rdzv", "master_addr", "master-addr", "main_process_ip", "standalone", "init_method", "init-method"});
}

void CheckLeader(const Workload& job, Findings& out) {
  const Role* worker = FindRole(job, "Worker");
  if (FrameworkOf(job).id != Id::kPyTorch || worker == nullptr || worker->replicas < 2 || RoleMap(job).size() > 1)
    return;
  const Field elastic = job.root["spec"]["elasticPolicy"];
  if (elastic || out.Broken(elastic) || out.Broken(RoleMap(job))) return;
  if (std::ranges::any_of(launch::ReadStartups(job), HasOwnRendezvous)) return;
  out.Warn(
      worker->field,
      fmt::format("with no Master and no elasticPolicy, the {} workers are given no address or rank, and never meet",
                  worker->replicas),
      fmt::format("add a Master with 1 replica and keep {} as Worker, or add elasticPolicy: {{rdzvBackend: c10d}} if "
                  "they run torchrun",
                  worker->replicas - 1));
}

// The operator hands these fields to torchrun, whose own flags come first.
void CheckElasticRendezvous(const Workload& job, Findings& out) {
  const Field elastic = job.root["spec"]["elasticPolicy"];
  if (FrameworkOf(job).id != Id::kPyTorch || !elastic || out.Broken(elastic) || !launch::SizeIsKnown(job, out)) return;
  const std::vector<launch::Startup>& startups = launch::ReadStartups(job);
  const auto mentioned = [&](std::string_view word) {
    return std::ranges::any_of(startups, [&](const launch::Startup& startup) { return startup.Mentions({word}); });
  };
  const int64_t pods = launch::CountPods(job);
  // One bound alone stands for both. With metrics, an autoscaler adds the pods.
  const Field least = elastic["minReplicas"] ? elastic["minReplicas"] : elastic["maxReplicas"];
  const int64_t nodes = least.integer().value_or(0);
  if (pods > 0 && nodes > pods && elastic["metrics"].size() == 0 && !mentioned("--nnode")) {
    out.Warn(least,
             fmt::format("torchrun is told to wait for {} nodes and the job has {}, so it never starts", nodes,
                         Count(pods, "pod")),
             fmt::format("give the job {} pods, or set minReplicas to {}", nodes, pods));
  }
  if (pods < 2) return;
  if (elastic["standalone"].is_true()) {
    out.Warn(elastic["standalone"], fmt::format("standalone is for one pod, and this job has {}", pods),
             "remove standalone, since the operator tells torchrun where to meet");
  }
  if (const Field host = elastic["rdzvHost"]; launch::IsLoopback(host.text()) && !mentioned("endpoint")) {
    out.Warn(host, fmt::format("{} is each pod's own address, so the pods never meet", Show(host)),
             "remove rdzvHost, and they meet at the first worker");
  }
}

void CheckLauncherGang(const Workload& job, Findings& out) {
  const Field policy = job.root["spec"]["launcherCreationPolicy"];
  const Role* worker = FindRole(job, "Worker");
  if (policy.text() != "WaitForWorkersReady" || worker == nullptr || worker->replicas <= 0) return;
  // Only the operator's flags say whether it makes gangs, but these show that the author expects it to.
  const Field scheduling = job.root["spec"]["runPolicy"]["schedulingPolicy"];
  const std::string_view scheduler = worker->spec["schedulerName"].text();
  const bool expects_gang = scheduling["minAvailable"] || scheduling["queue"] || scheduling["minResources"] ||
                            scheduling["scheduleTimeoutSeconds"] ||
                            Contains({"volcano", "scheduler-plugins-scheduler"}, scheduler);
  const int64_t gang = scheduling["minAvailable"].integer().value_or(SaturatingAdd(worker->replicas, 1));
  if (!expects_gang || gang <= worker->replicas || out.Broken(scheduling)) return;
  out.Warn(policy,
           fmt::format("the launcher is created once the {} are ready, but a gang of {} places none of them without it",
                       Count(worker->replicas, "worker"), gang),
           fmt::format("set runPolicy.schedulingPolicy.minAvailable to {}, or use AtStartup", worker->replicas));
}

void CheckBackoffUnderExitCode(const Workload& job, Findings& out) {
  const Field limit = job.root["spec"]["runPolicy"]["backoffLimit"];
  // A limit of 0 does end the job at its first failed pod.
  if (FrameworkOf(job).is_mpi() || limit.integer().value_or(0) <= 0) return;
  const auto remade = std::ranges::find_if(
      job.roles, [](const Role& role) { return role.field["restartPolicy"].text() == "ExitCode"; });
  if (remade == job.roles.end()) return;
  out.Warn(limit,
           fmt::format("backoffLimit counts container restarts, and under ExitCode {} gets a new pod instead, so it is "
                       "retried without end",
                       Quote(remade->name)),
           "use restartPolicy: OnFailure, or bound the job with activeDeadlineSeconds in place of backoffLimit");
}

constexpr Rule kWiringRules[] = {
    {{.id = "kubeflow/no-leader",
      .severity = Severity::kWarning,
      .why = "The operator gives a PyTorchJob's pods an address and a rank only if the job has a Master or an "
             "elasticPolicy. Without either, torchrun is still told how many nodes to wait for.",
      .example = "{kind: PyTorchJob, spec: {pytorchReplicaSpecs: {Worker: {replicas: 4, template: ...}}}}",
      .fix = "Make one of the pods a Master, or add an elasticPolicy."},
     {CheckLeader}},
    {{.id = "kubeflow/elastic-rendezvous",
      .severity = Severity::kWarning,
      .why =
          "The operator passes elasticPolicy on to torchrun. The pods never meet if there are fewer than minReplicas, "
          "or if each is told to look for the others inside itself.",
      .example = "{kind: PyTorchJob, spec: {elasticPolicy: {minReplicas: 4, maxReplicas: 8}, pytorchReplicaSpecs: "
                 "{Worker: {replicas: 2, template: ...}}}}",
      .fix = "Start with at least minReplicas workers, and leave standalone and rdzvHost out."},
     {CheckElasticRendezvous}},
    {{.id = "kubeflow/launcher-gang",
      .severity = Severity::kWarning,
      .why = "Under WaitForWorkersReady the launcher is created last. If the operator schedules gangs, the gang counts "
             "the launcher by default, so no worker is ever placed.",
      .example = R"(apiVersion: kubeflow.org/v2beta1
kind: MPIJob
spec:
  launcherCreationPolicy: WaitForWorkersReady
  runPolicy: {schedulingPolicy: {minAvailable: 3}}
  mpiReplicaSpecs:
    Launcher: {template: ...}
    Worker: {replicas: 2, template: ...})",
      .fix = "Set minAvailable to the number of workers, or create the launcher AtStartup."},
     {CheckLauncherGang}},
    {{.id = "kubeflow/backoff-ignored",
      .severity = Severity::kWarning,
      .why = "backoffLimit counts the restarts of containers. Under ExitCode the operator replaces the whole pod, so a "
             "job that is killed by a signal each time, as for lack of memory, never reaches the limit.",
      .example =
          "{kind: TFJob, spec: {runPolicy: {backoffLimit: 3}, tfReplicaSpecs: {Worker: {restartPolicy: ExitCode, "
          "template: ...}}}}",
      .fix = "Use restartPolicy: OnFailure, or bound the job with activeDeadlineSeconds."},
     {CheckBackoffUnderExitCode}},
};

}  // namespace

RuleTable WiringRules() { return kWiringRules; }

}  // namespace jobgate::kubeflow
