#include <gmock/gmock.h>

#include "engine/defaulting.h"
#include "support/judge.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

const Json kAllDefaults = Yaml(R"(
  labels: {cost-centre: ml}
  annotations: {example.com/owner: platform}
  queue: research
  ttlSecondsAfterFinished: 600
  activeDeadlineSeconds: 3600
  env: {NCCL_DEBUG: WARN, PET_NNODES: "1"}
  imagePullSecrets: [pull]
  sharedMemory: {sizeLimit: 1Gi}
  gpuPods:
    nodeSelector: {pool: gpu}
    tolerations: [{key: nvidia.com/gpu, operator: Exists}])");

Gate GateWithDefaults(const Json& defaults) {
  Gate gate(DumpJson({{"defaults", defaults}}));
  gate.context.Add("clustertrainingruntimes.trainer.kubeflow.org", Example("clustertrainingruntime"));
  return gate;
}

// Gives some pods and containers values of their own where a default would go.
void AddOwnValues(Json& value) {
  static const std::vector<Json> kPodParts = {Json::object(),
                                              Yaml("nodeSelector: {pool: own}"),
                                              Yaml("tolerations: [{key: nvidia.com/gpu, value: own}]"),
                                              Yaml("imagePullSecrets: [{name: pull}]"),
                                              Yaml("imagePullSecrets: []"),
                                              Yaml("hostIPC: true")};
  if (!value.is_structured()) return;
  for (Json& child : value) AddOwnValues(child);
  if (!value.contains("containers")) return;
  value.merge_patch(PickFrom(kPodParts));
  Json& container = value["containers"][0];
  if (*rc::gen::arbitrary<bool>()) container["env"].push_back(Yaml("{name: NCCL_DEBUG, value: own}"));
  if (DumpJson(value).find("/dev/shm") != std::string::npos || *rc::gen::arbitrary<bool>()) return;
  const std::string name = PickFrom<std::string>({"own", "jobgate-shm"});
  value["volumes"].push_back({{"name", name}, {"emptyDir", Json::object()}});
  container["volumeMounts"].push_back({{"name", name}, {"mountPath", PickFrom<std::string>({"/dev/shm", "/own"})}});
}

TEST(Defaults, ApplyCleanlyAreIdempotentAndKeepAValidJobValid) {
  EXPECT_TRUE(rc::check([] {
    Json defaults = Json::object();
    for (const auto& entry : kAllDefaults.items()) {
      if (PickFrom<int>({0, 1, 1}) == 1) defaults[entry.key()] = entry.value();
    }
    const Gate gate = GateWithDefaults(defaults);
    Json job = Example(PickFrom(kJobExamples));
    AddOwnValues(job);
    RC_PRE(GateWithDefaults(Json::object()).Create(job).decision == Decision::kAllow);

    const Verdict verdict = gate.Create(job);
    RC_ASSERT(verdict.decision == Decision::kAllow);
    for (const Json& operation : verdict.patch.ToJson()) RC_ASSERT(operation["op"] == "add");
    const Json stored = gate.Stored(job);
    RC_ASSERT(gate.Create(stored).patch.empty());
    // A second apply of the file, even after the policy has gone, changes nothing.
    Gate later = GateWithDefaults(Json::object());
    RC_ASSERT(DumpJson(later.Stored(job, &stored)) == DumpJson(stored));
    RC_ASSERT(later.Update(job, stored).decision == Decision::kAllow);
  }));
}

TEST(Defaults, GoToTheRightFieldOfEachKind) {
  const struct {
    const char* example;
    const char* pointer;
    Json value;
  } cases[] = {
      {"pytorchjob", "/spec/runPolicy/schedulingPolicy/queue", "research"},
      {"pytorchjob", "/spec/runPolicy/activeDeadlineSeconds", 3600},
      {"pytorchjob", "/spec/pytorchReplicaSpecs/Worker/template/spec/nodeSelector/pool", "gpu"},
      {"mpijob-v2beta1", "/spec/runPolicy/ttlSecondsAfterFinished", 600},
      {"tfjob-2017", "/spec/replicaSpecs/0/template/spec/imagePullSecrets/0/name", "pull"},
      {"jobset", "/metadata/labels/kueue.x-k8s.io~1queue-name", "research"},
      {"jobset", "/spec/ttlSecondsAfterFinished", 600},
      {"trainjob", "/spec/activeDeadlineSeconds", 3600},
      {"volcano-job", "/spec/queue", "research"},
  };
  for (const auto& c : cases) {
    const Json stored = GateWithDefaults(kAllDefaults).Stored(Example(c.example));
    EXPECT_EQ(stored.value(Json::json_pointer(c.pointer), Json()), c.value) << c.example << c.pointer;
  }
}

TEST(Defaults, AnUpdateGetsBackWhatWasAddedAndNothingNew) {
  const std::string containers = "/spec/jaxReplicaSpecs/Worker/template/spec/containers";
  const Json job = With(Example("jaxjob"), containers, "[{name: jax, image: 'a:1', env: [{name: OWN, value: a}]}]");
  const Json stored = Gate("defaults: {env: {FIRST: '1'}}").Stored(job);
  const Json edited = With(job, containers, "[{name: new, image: 'b:1'}, {name: jax, image: 'a:2'}]");
  const Json updated = Gate("defaults: {env: {SECOND: '2'}}").Stored(edited, &stored);
  EXPECT_EQ(updated[Json::json_pointer(containers)], Yaml(R"([{name: new, image: 'b:1'},
      {name: jax, image: 'a:2', env: [{name: FIRST, value: '1'}], ports: [{name: jaxjob-port, containerPort: 6666, protocol: TCP}]}])"));
  // A job from before jobgate has nothing to get back.
  EXPECT_EQ(Gate("defaults: {env: {SECOND: '2'}}").Stored(edited, &job), edited);
}

TEST(Defaults, AFractionPassesWhereTheOperatorsMutatorRespellsIt) {
  const std::string cpu = "/spec/replicatedJobs/0/template/spec/template/spec/containers/0/resources/limits/cpu";
  const Json jobset = With(Example("jobset"), cpu, "0.5");
  const Json stored = Gate().Stored(jobset);
  EXPECT_EQ(Summary(Gate().Create(jobset)), Strings{});
  EXPECT_EQ(stored[Json::json_pointer(cpu)], "500m");
  EXPECT_EQ(Gate().Stored(jobset, &stored), stored);

  const Json job = With(Example("trainjob"), "/spec/trainer/resourcesPerNode/limits/cpu", "0.5");
  EXPECT_EQ(Gate().Create(job).decision, Decision::kDeny);
  EXPECT_EQ(Gate().Create(With(job, "/spec/runtimePatches", "[{manager: example.com/a}]")).decision, Decision::kAllow);
}

TEST(Defaults, TheStoredRecordOfVersionOneStillRestores) {
  const Json job = Example("jaxjob");
  Json stored = With(job, "/metadata/labels/site", "west");
  stored["metadata"]["annotations"][kDefaultsAnnotation] = R"({"added":{"metadata":{"labels":{"site":1}}},"v":1})";
  EXPECT_EQ(Gate().Stored(job, &stored), stored);
  EXPECT_EQ(Gate("defaults: {labels: {site: west}}").Stored(job)["metadata"], stored["metadata"]);
}

}  // namespace
}  // namespace jobgate::test
