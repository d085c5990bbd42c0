#include <gmock/gmock.h>

#include "base/text.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

// A Kubeflow job from its spec, in which POD stands for a valid template and ROLES for the kind's role map.
Json KubeflowJob(const std::string& kind, std::string spec, const std::string& name = "job") {
  const std::map<std::string, std::pair<std::string, std::string>> kinds = {
      {"TFJob", {"tf", "tensorflow"}},    {"PyTorchJob", {"pytorch", "pytorch"}},
      {"XGBoostJob", {"xgb", "xgboost"}}, {"PaddleJob", {"paddle", "paddle"}},
      {"JAXJob", {"jax", "jax"}},         {"MPIJob", {"mpi", "mpi"}},
      {"MPIJob2", {"mpi", "mpi"}}};
  const auto& [prefix, container] = kinds.at(kind);
  const std::pair<std::string, std::string> words[] = {
      {"POD", "template: {spec: {containers: [{name: " + container + ", image: 'r.io/a:1'}]}}"},
      {"ROLES", prefix + "ReplicaSpecs"}};
  for (const auto& [word, text] : words) {
    for (size_t at = spec.find(word); at != std::string::npos; at = spec.find(word))
      spec.replace(at, word.size(), text);
  }
  return {{"apiVersion", kind == "MPIJob2" ? "kubeflow.org/v2beta1" : "kubeflow.org/v1"},
          {"kind", kind == "MPIJob2" ? "MPIJob" : kind},
          {"metadata", {{"name", name}}},
          {"spec", Yaml("{" + spec + "}")}};
}

TEST(Kubeflow, GivesOneFindingForOneMistake) {
  const struct {
    const char* kind;
    const char* spec;
    const char* finding;
  } cases[] = {
      {"TFJob", "ROLES: {chief: {POD}, Ps: {POD}}", ""},
      {"TFJob", "ROLES: {Wroker: {POD}}", "warning kubeflow/role spec.tfReplicaSpecs.Wroker"},
      {"TFJob", "ROLES: {PS: {POD}}", "warning kubeflow/never-succeeds spec.tfReplicaSpecs"},
      {"TFJob", "ROLES: {Chief: {POD}, Master: {POD}}", "error kubeflow/role-set spec.tfReplicaSpecs.Master"},
      {"TFJob", "ROLES: {Chief: {POD}, Worker: {replicas: 0, POD}}",
       "warning kubeflow/replicas spec.tfReplicaSpecs.Worker.replicas"},
      {"TFJob", "ROLES: {Worker: {replicas: 0, POD}}", "error kubeflow/replicas spec.tfReplicaSpecs.Worker.replicas"},
      {"TFJob", "ROLES: {Worker: {POD}, worker: {POD}}", "warning kubeflow/role-set spec.tfReplicaSpecs.worker"},
      {"TFJob", "ROLES: null, Worker: {POD}", "error schema/unknown-field spec.Worker"},
      {"PyTorchJob", "tfReplicaSpecs: {Worker: {POD}}", "error schema/unknown-field spec.tfReplicaSpecs"},
      {"TFJob", "ROLES: {}", "error kubeflow/role-set spec.tfReplicaSpecs"},
      {"TFJob", "ROLES: {Chief: {POD}, Worker: null}", "warning kubeflow/role spec.tfReplicaSpecs.Worker"},
      {"TFJob", "replicaSpecs: []", "error schema/unknown-field spec.replicaSpecs"},
      {"TFJob", "ROLES: {Worker: {spec: {}}}", "error schema/unknown-field spec.tfReplicaSpecs.Worker.spec"},
      {"TFJob", "ROLES: {Worker: {}}", "error kubeflow/container spec.tfReplicaSpecs.Worker.template"},
      {"PyTorchJob", "ROLES: {Master: {POD}}", "error kubeflow/replicas spec.pytorchReplicaSpecs.Master.replicas"},
      {"PyTorchJob", "elasticPolicy: {minReplicas: 1}, ROLES: {worker: {POD}}",
       "error kubeflow/role spec.pytorchReplicaSpecs.worker"},
      {"PyTorchJob", "elasticPolicy: {minReplicas: 3, maxReplicas: 2, metrics: [{type: Pods}]}, ROLES: {Worker: {POD}}",
       "error kubeflow/elastic-bounds spec.elasticPolicy.minReplicas"},
      {"XGBoostJob", "ROLES: {master: {replicas: 1, POD}}", "error kubeflow/role spec.xgbReplicaSpecs.master"},
      {"PaddleJob", "elasticPolicy: {maxReplicas: 2}, ROLES: {Master: {POD}}", ""},
      {"JAXJob", "runPolicy: {managedBy: kueue.x-k8s.io/multikueue}, ROLES: {Worker: {POD}}",
       "warning kubeflow/managed-by spec.runPolicy.managedBy"},
      {"MPIJob", "ROLES: {Launcher: {POD}, Worker: {POD}}",
       "warning kubeflow/replicas spec.mpiReplicaSpecs.Worker.replicas"},
      {"MPIJob2", "ROLES: {launcher: {POD}}", "error kubeflow/role spec.mpiReplicaSpecs.launcher"},
      {"MPIJob2", "ROLES: {Launcher: {restartPolicy: Always, POD}}",
       "error kubeflow/restart-policy spec.mpiReplicaSpecs.Launcher.restartPolicy"},
      {"MPIJob2", "runPolicy: {cleanPodPolicy: all}, ROLES: {Launcher: {POD}}",
       "error kubeflow/policy-name spec.runPolicy.cleanPodPolicy"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.spec);
    EXPECT_EQ(Join(Summary(Gate().Create(KubeflowJob(c.kind, c.spec))), "\n"), c.finding);
  }
}

TEST(Kubeflow, KnowsTheLongestNameOfEachShape) {
  const struct {
    const char* kind;
    const char* spec;
    size_t longest;
  } cases[] = {{"TFJob", "ROLES: {Chief: {POD}}", 55},
               {"TFJob", "ROLES: {Chief: {POD}, Evaluator: {POD}}", 51},
               {"JAXJob", "ROLES: {Worker: {replicas: 10, POD}}", 54},
               {"JAXJob", "ROLES: {Worker: {replicas: 11, POD}}", 53},
               {"MPIJob", "ROLES: {Launcher: {POD}}", 63},
               {"MPIJob2", "ROLES: {Launcher: {POD}}", 54}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.spec);
    EXPECT_EQ(Summary(Gate().Create(KubeflowJob(c.kind, c.spec, std::string(c.longest, 'a')))), Strings{});
    const Verdict verdict = Gate().Create(KubeflowJob(c.kind, c.spec, std::string(c.longest + 1, 'a')));
    ASSERT_EQ(Summary(verdict), Strings{"error kubeflow/name metadata.name"});
    EXPECT_THAT(verdict.findings[0].fix, testing::HasSubstr(fmt::format("to {} characters", c.longest)));
  }
}

TEST(Kubeflow, WritesOutOnlyTheOperatorsOwnDefaults) {
  const Json job = KubeflowJob("PyTorchJob", "ROLES: {Master: {restartPolicy: Never, POD}, Worker: {POD}}");
  Strings added;
  for (const Json& operation : Gate().Create(job).patch.ToJson()) {
    added.push_back(operation["op"].get<std::string>() + " " + operation["path"].get<std::string>().substr(26) + " " +
                    DumpJson(operation["value"]));
  }
  const std::string port =
      R"(/template/spec/containers/0/ports [{"containerPort":23456,"name":"pytorchjob-port","protocol":"TCP"}])";
  // The Master's count stays unwritten: upstream's webhook refuses the job for it.
  EXPECT_EQ(added, (Strings{"add Master" + port, "add Worker/replicas 1", "add Worker/restartPolicy \"OnFailure\"",
                            "add Worker" + port}));
}

TEST(Kubeflow, LetsAFieldPassThatTheClustersCrdKnows) {
  const Json job = KubeflowJob("JAXJob", "ROLES: {Worker: {replica: 2, POD}}");
  Gate gate;
  EXPECT_EQ(gate.Create(job).findings.at(0).fix, "did you mean \"replicas\"?");
  gate.from_file = false;
  EXPECT_EQ(Summary(gate.Create(job)), Strings{});
}

TEST(TfJob2017, JudgesEachMistakeOnce) {
  const struct {
    const char* pointer;
    const char* value;
    const char* finding;
  } cases[] = {
      {"/spec/tensorboard", "{logDir: }", "error tfjob/log-dir spec.tensorboard.logDir"},
      {"/spec/tensorboard", "{logDir: /l, volumeMounts: [{name: v, mountPath: /l}]}",
       "error pod/volume-mounts spec.tensorboard.volumeMounts[0].name"},
      {"/spec/replicaSpecs/0/tfReplicaType", "master", "error tfjob/replicas spec.replicaSpecs[0].tfReplicaType"},
      {"/spec/replicaSpecs/0/template/spec/restartPolicy", "null",
       "error tfjob/restart-policy spec.replicaSpecs[0].template.spec.restartPolicy"},
      {"/spec/replicaSpecs/0/replica", "1", "warning schema/unknown-field spec.replicaSpecs[0].replica"},
      {"/spec/tensorboard", "{logdir: /l}", "warning tfjob/key-case spec.tensorboard.logdir"},
      {"/spec/replicaSpecs", "[]", "error tfjob/replicas spec.replicaSpecs"},
      {"/metadata/name", "a.b", "error tfjob/name metadata.name"},
  };
  for (const auto& c : cases) {
    EXPECT_EQ(Summary(Gate().Create(With(Example("tfjob-2017"), c.pointer, c.value))), Strings{c.finding});
  }
}

}  // namespace
}  // namespace jobgate::test
