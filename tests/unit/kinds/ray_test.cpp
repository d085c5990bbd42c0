#include "base/text.h"
#include "kinds/cases.h"

namespace jobgate::test {
namespace {

const std::string kHead = "/spec/headGroupSpec";
const std::string kGroup = "/spec/workerGroupSpecs/0";
const std::string kRay = "/template/spec/containers/0";
const std::string kJobHead = "/spec/rayClusterSpec/headGroupSpec";
const std::string kJobGroup = "/spec/rayClusterSpec/workerGroupSpecs/0";
const std::string kPlainPod = "{spec: {containers: [{name: a, image: 'r.io/a:1'}]}}";

Json SelectorJob() {
  return Example("rayjob", "spec: {rayClusterSpec: null, clusterSelector: {ray.io/cluster: shared}}");
}

TEST(RayRules, HistoryServer) {
  const std::string options = "/spec/historyServerOptions";
  const std::string at = " ray/history-server spec.historyServerOptions.collectorOptions";
  const auto with = [](std::string_view backend, std::string_view more = "") {
    return fmt::format("{{collectorOptions: {{image: 'r.io/c:1', env: [{{name: STORAGE_BACKEND, value: {}}}, {}]}}}}",
                       backend, more);
  };
  ExpectEdits(Example("raycluster"),
              {{options, "{}", {"error" + at}},
               {options, "{collectorOptions: {image: 'r.io/c:1'}}", {"error" + at + ".env"}},
               {options, with("GCS"), {"error" + at + ".env[0].value"}},
               {options, with("gcs", "{name: GCS_BUCKET, value: logs}"), {}},
               {options, with("s3", "{name: S3_REGION, valueFrom: {configMapKeyRef: {name: a, key: b}}}"), {}},
               {options, with("azureblob", "{name: AZURE_STORAGE_ACCOUNT_URL, value: a}"), {}},
               {options, with("aliyunoss", "{name: OSS_BUCKET, value: a}"), {"error" + at + ".env[0].value"}},
               {options, with("other", "{name: RAY_ROLE, value: a}"), {"error" + at + ".env[1]"}}});
}

TEST(RayRules, KueueKeepsTheGroupNameHead) {
  const Json job = With(Example("rayjob"), kJobGroup + "/groupName", "head");
  ExpectEdits(job, {{"/metadata/labels/kueue.x-k8s.io~1queue-name",
                     "research",
                     {"error ray/kueue spec.rayClusterSpec.workerGroupSpecs[0].groupName"}}});
}

TEST(RayRules, Groups) {
  const std::string at = " spec.workerGroupSpecs[0].";
  ExpectEdits(
      Example("raycluster"),
      {
          {"/metadata/name", std::string(53, 'a'), {}},
          {"/metadata/name", std::string(54, 'a'), {"error ray/name metadata.name"}},
          {"/metadata/name", "a.b", {"error ray/name metadata.name"}},
          {kGroup + "/groupName", "GPU.large", {}},
          {kGroup + "/groupName", "gpu_large", {"error ray/group-name" + at + "groupName"}},
          // The operator cuts the underscore out of the pods' names.
          {kGroup + "/groupName", std::string(45, 'a') + "_b", {}},
          {kGroup + "/groupName", "headgroup", {"error ray/group-name" + at + "groupName"}},
          {kGroup + "/minReplicas", "5", {"error ray/group-bounds" + at + "minReplicas"}},
          {kGroup + "/maxReplicas", "-1", {"error ray/group-bounds" + at + "maxReplicas"}},
          {kGroup + "/maxReplicas", "null", {"warning ray/group-size" + at + "maxReplicas"}},
          {kGroup + "/replicas", "5", {"warning ray/group-size" + at + "replicas"}},
          {kGroup + "/numOfHosts", "0", {"warning ray/group-size" + at + "numOfHosts"}},
          {kGroup + "/suspend", "true", {"error ray/autoscaler" + at + "suspend"}},
          {kGroup + "/idleTimeoutSeconds", "60", {"error ray/autoscaler" + at + "idleTimeoutSeconds"}},
          {kGroup + "/priority", "0", {}},
          {kGroup + "/labels", "{zone: 'a b'}", {"error ray/start-parameters" + at + "labels.zone"}},
          {kGroup + "/rayStartParams", "{labels: a=b}", {"error ray/start-parameters" + at + "rayStartParams.labels"}},
          {kGroup + "/rayStartParams",
           R"({resources: '{"a": 1}'})",
           {"error ray/start-parameters" + at + "rayStartParams.resources"}},
          {kGroup + "/rayStartParams", R"({resources: "'{\"a\": 1}'"})", {}},
          {kGroup + kRay + "/volumeMounts",
           "[{name: ray-logs, mountPath: /l}]",
           {"error pod/volume-mounts" + at + "template.spec.containers[0].volumeMounts[0].name"}},
          {kHead + kRay + "/volumeMounts", "[{name: ray-logs, mountPath: /l}, {name: shared-mem, mountPath: /s}]", {}},
          {kHead + "/template/spec/volumes", "[{name: ray-logs}, {name: shared-mem}]", {}},
      });
}

TEST(RayRules, Options) {
  const std::string env = " spec.headGroupSpec.template.spec.containers[0].env[0]";
  const Json cluster =
      With(Example("raycluster"), kHead + kRay + "/env", "[{name: RAY_enable_autoscaler_v2, value: '1'}]");
  ExpectEdits(
      cluster,
      {
          {kGroup + "/idleTimeoutSeconds", "60", {}},
          {kGroup + "/priority", "1", {"error ray/autoscaler spec.rayVersion"}},
          {"/spec/enableInTreeAutoscaling", "false", {"error ray/autoscaler" + env}},
          {"/spec/autoscalerOptions", "{version: v2}", {"error ray/autoscaler" + env}},
          {kHead + kRay + "/env/0", "{name: RAY_REDIS_ADDRESS, value: redis}", {"error ray/fault-tolerance" + env}},
          {"/spec/gcsFaultToleranceOptions", "{backend: rocksdb, storage: {size: 1Gi}}", {}},
          {"/spec/gcsFaultToleranceOptions",
           "{storage: {size: 1Gi}}",
           {"error ray/fault-tolerance spec.gcsFaultToleranceOptions.storage"}},
          {"/spec/authOptions", "{mode: token}", {"error ray/security-options spec.rayVersion"}},
          {"/spec/networkPolicy",
           "{workerGroups: [{groupName: cpu}]}",
           {"error ray/security-options spec.networkPolicy.workerGroups[0].groupName"}},
          {"/spec/tlsOptions", "{enabled: true}", {}},
          {"/spec/managedBy", "example.com/x", {"error ray/managed-by spec.managedBy"}},
          {"/apiVersion", "ray.io/v1alpha1", {}},
      });
}

TEST(RayRules, Ports) {
  const std::string ports = " spec.rayClusterConfig.headGroupSpec.template.spec.containers[0].ports";
  const std::string head = "/spec/rayClusterConfig/headGroupSpec";
  const std::string dashboard = "{name: dashboard, containerPort: 8265}";
  ExpectEdits(Example("rayservice"),
              {
                  {head + kRay + "/ports", "[" + dashboard + "]", {"error ray/port-names" + ports}},
                  {head + kRay + "/ports", "[" + dashboard + ", {name: serve-grpc, containerPort: 9000}]", {}},
                  {head + kRay + "/ports",
                   "[" + dashboard + ", {name: serve, containerPort: 8080}]",
                   {"error ray/head-service" + ports + "[1]"}},
                  {head + kRay + "/ports",
                   "[" + dashboard + ", {name: serve, containerPort: 8080}, {name: metrics, containerPort: 9090}]",
                   {}},
                  {head + "/headService",
                   "{spec: {ports: [{name: web, port: 8265}]}}",
                   {"error ray/head-service spec.rayClusterConfig.headGroupSpec.headService.spec.ports[0]"}},
                  {head + "/headService",
                   "{metadata: {name: mine}}",
                   {"error ray/serve spec.rayClusterConfig.headGroupSpec.headService.metadata.name"}},
                  {head + "/serviceType",
                   "clusterIP",
                   {"error ray/head-service spec.rayClusterConfig.headGroupSpec.serviceType"}},
                  {"/spec/upgradeStrategy", "{type: Rolling}", {"error ray/service-upgrade spec.upgradeStrategy.type"}},
              });
}

TEST(RayRules, Jobs) {
  const std::string rule = "{policy: DeleteCluster, condition: {jobStatus: FAILED, ttlSeconds: 60}}";
  ExpectEdits(
      Example("rayjob", "spec: {shutdownAfterJobFinishes: null}"),
      {
          {"/spec/entrypoint", "null", {"error ray/submission spec.entrypoint"}},
          {"/spec/suspend", "true", {"error ray/shutdown spec.shutdownAfterJobFinishes"}},
          {"/spec/ttlSecondsAfterFinished", "0", {}},
          {"/spec/submissionMode", "SidecarMode", {}},
          {"/spec/submitterPodTemplate",
           kPlainPod,
           {"error ray/submission spec.submitterPodTemplate.spec.restartPolicy"}},
          {"/spec/runtimeEnvYAML", "'- pip'", {"error ray/runtime-env spec.runtimeEnvYAML"}},
          {"/spec/runtimeEnvYAML", "'# none'", {}},
          {"/spec/deletionStrategy", "{deletionRules: [" + rule + "]}", {}},
          {"/spec/deletionStrategy",
           "{deletionRules: [" + rule + ", " + rule + "]}",
           {"error ray/deletion-strategy spec.deletionStrategy.deletionRules[1]"}},
          {"/spec/deletionStrategy",
           "{deletionRules: [" + rule + ", {policy: DeleteSelf, condition: {jobStatus: FAILED}}]}",
           {"error ray/deletion-strategy spec.deletionStrategy.deletionRules[1].condition.ttlSeconds"}},
          {"/metadata/labels/kueue.x-k8s.io~1queue-name", "q", {"error ray/kueue spec.shutdownAfterJobFinishes"}},
          {kJobHead + kRay + "/image",
           "null",
           {"error pod/image spec.rayClusterSpec.headGroupSpec.template.spec.containers[0].image"}},
      });
  ExpectEdits(
      Example("rayjob", "spec: {metadata: {run: a}}"),
      {
          {"/spec/rayClusterSpec/rayVersion", "2.52.0", {}},
          {"/spec/rayClusterSpec/rayVersion", "nightly", {"error ray/submission spec.rayClusterSpec.rayVersion"}},
      });
  ExpectEdits(SelectorJob(), {
                                 {"/spec/suspend", "true", {"error ray/job-cluster spec.suspend"}},
                                 {"/spec/backoffLimit", "0", {}},
                                 {"/spec/submissionMode", "SidecarMode", {"error ray/job-cluster spec.submissionMode"}},
                                 {"/spec/clusterSelector", "{}", {"error ray/job-cluster spec.rayClusterSpec"}},
                             });
}

TEST(RayLimits, CountWhatAJobCanReach) {
  const Json job = Example("rayjob");
  EXPECT_EQ(SumOf(job), "gpu 2 × 2 = 4 GPUs");
  EXPECT_EQ(SumOf(With(job, kJobGroup + "/numOfHosts", "4")), "gpu 8 × 2 = 16 GPUs");
  EXPECT_EQ(SumOf(With(job, kJobGroup + "/numOfHosts", "0")), "gpu 2 × 2 = 4 GPUs");
  EXPECT_EQ(SumOf(With(job, kJobGroup + "/minReplicas", "5")), "gpu 5 × 2 = 10 GPUs");
  EXPECT_EQ(SumOf(With(job, kJobGroup + "/maxReplicas", "1")), "gpu 1 × 2 = 2 GPUs");
  EXPECT_EQ(SumOf(With(job, kJobGroup + "/maxReplicas", "64")), "gpu 2 × 2 = 4 GPUs");
  EXPECT_EQ(SumOf(With(job, kJobGroup + "/suspend", "true")), "");
  EXPECT_EQ(SumOf(With(job, "/spec/clusterSelector", "{ray.io/cluster: shared}")), "");
  EXPECT_EQ(SumOf(job, "cpu"), "head 1 × 4 + gpu 2 × 8 + submitter 1 × 500m = 20500m CPUs");
  EXPECT_EQ(SumOf(With(job, "/spec/submissionMode", "SidecarMode"), "cpu"), "head 1 × 4500m + gpu 2 × 8 = 20500m CPUs");

  const Json cluster = With(Example("raycluster"), kGroup + "/numOfHosts", "8");
  EXPECT_EQ(SumOf(cluster), "gpu 32 (elastic maximum) × 1 = 32 GPUs");
  EXPECT_EQ(SumOf(With(cluster, kGroup + "/maxReplicas", "null")),
            "gpu 17179869176 (elastic maximum) × 1 = 17179869176 GPUs");
}

TEST(RayLimits, HoldForTheAutoscalersContainer) {
  const Gate gate(
      "{limits: {resources: {nvidia.com/gpu: 4}}, allowedRegistries: [registry.example.com], forbidPrivileged: true}");
  const Json cluster = Example("raycluster", R"(spec: {autoscalerOptions: {
      image: "evil.io/a:1", securityContext: {privileged: true}, resources: {limits: {nvidia.com/gpu: 8}}}})");
  EXPECT_THAT(
      Summary(gate.Create(cluster)),
      testing::IsSupersetOf({R"(error policy/resources spec.autoscalerOptions.resources.limits["nvidia.com/gpu"])",
                             "error policy/registry spec.autoscalerOptions.image",
                             "error policy/privileged spec.autoscalerOptions.securityContext.privileged"}));
}

TEST(RayUpdates, KueuesSubmitterTemplateIsNoNewFault) {
  const Json stored = Example("rayjob", "spec: {suspend: true}");
  const Json admitted = Example("rayjob", R"(spec: {submitterPodTemplate: {spec: {restartPolicy: Never,
      containers: [{name: ray-job-submitter, image: "registry.example.com/language/ray:2.52.0"}]}}})");
  const Gate stricter("allowedRegistries: [other.example.com]");
  EXPECT_EQ(stricter.Update(admitted, stored).decision, Decision::kAllow);
  const Json swapped = With(admitted, "/spec/submitterPodTemplate/spec/containers/0/image", "'evil.io/a:1'");
  EXPECT_EQ(stricter.Update(swapped, stored).decision, Decision::kDeny);
}

TEST(RayDefaults, GoIntoTheWrittenTemplatesAndBreakNothing) {
  const Gate gate(
      "defaults: {env: {A: b}, sharedMemory: true, queue: q, ttlSecondsAfterFinished: 600, activeDeadlineSeconds: 60}");
  const Json stored = gate.Stored(Example("rayjob"));
  for (const std::string& group : {kJobHead, kJobGroup}) {
    EXPECT_EQ(stored[Json::json_pointer(group + kRay + "/env")], Yaml("[{name: A, value: b}]"));
    EXPECT_FALSE(stored.contains(Json::json_pointer(group + "/template/spec/volumes")));
  }
  EXPECT_EQ(stored["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], "q");
  EXPECT_EQ(stored["spec"]["activeDeadlineSeconds"], 60);
  EXPECT_FALSE(stored["spec"].contains("ttlSecondsAfterFinished") || stored["spec"].contains("submitterPodTemplate"));

  const Json autoscaled = gate.Stored(Example("raycluster"));
  EXPECT_FALSE(autoscaled["metadata"]["labels"].contains("kueue.x-k8s.io/queue-name"));
  EXPECT_EQ(autoscaled[Json::json_pointer(kHead + "/template/spec/containers")].size(), 1);
  EXPECT_EQ(gate.Create(Example("raycluster")).decision, Decision::kAllow);
}

TEST(RayMarks, AHoldKeepsTheFaultThatItWouldMend) {
  const Gate gate("onInvalid: MarkFailed");
  for (const char* fault : {"ttlSecondsAfterFinished: 60", "suspend: true"}) {
    const Json job = Example("rayjob", fmt::format("spec: {{shutdownAfterJobFinishes: null, {}}}", fault));
    const Json held = gate.Stored(job);
    EXPECT_EQ(held["spec"]["suspend"], true);
    EXPECT_EQ(gate.Stored(held), held) << "the API server may call the mutator twice";
    EXPECT_EQ(gate.Create(held).decision, Decision::kMarkFailed);
    EXPECT_EQ(gate.Update(With(held, "/metadata/finalizers", "[ray.io/rayjob-finalizer]"), held).decision,
              Decision::kAllow);
  }
}

TEST(RayMarks, AreWrittenAsKubeRayReadsThem) {
  const Gate gate("onInvalid: MarkFailed");
  const Json held = gate.Stored(Example("rayjob", "spec: {entrypoint: null, shutdownAfterJobFinishes: null}"));
  EXPECT_EQ(held["spec"]["shutdownAfterJobFinishes"], true);
  const Json status = Settled(held)["status"];
  EXPECT_EQ(status["jobDeploymentStatus"], "Failed");
  EXPECT_TRUE(status.contains("endTime"));
  const Json refused = With(held, "/status", "{jobDeploymentStatus: ValidationFailed}");
  EXPECT_EQ(Settled(refused), refused);
  EXPECT_EQ(gate.Create(With(SelectorJob(), "/spec/entrypoint", "null")).decision, Decision::kDeny);
}

TEST(RayStates, FollowTheOperator) {
  const Json job = Example("rayjob");
  EXPECT_EQ(StateWith(job, "{}"), "Pending NoStatus");
  EXPECT_EQ(StateWith(job, "{jobDeploymentStatus: Initializing}"), "Pending Initializing");
  EXPECT_EQ(StateWith(job, "{jobDeploymentStatus: Running, jobStatus: RUNNING}"), "Running Running");
  EXPECT_EQ(StateWith(job, "{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}"), "Succeeded Complete");
  EXPECT_EQ(StateWith(job, "{jobDeploymentStatus: Complete, jobStatus: STOPPED}"), "Failed Stopped");
  EXPECT_EQ(StateWith(job, "{jobDeploymentStatus: Failed, reason: DeadlineExceeded}"), "Failed DeadlineExceeded");
  EXPECT_EQ(StateWith(job, "{jobDeploymentStatus: Retrying, reason: AppFailed}"), "Pending Retrying");
  EXPECT_EQ(StateWith(With(job, "/spec/suspend", "true"), "{jobDeploymentStatus: Suspended}"), "Suspended Suspended");
  EXPECT_EQ(StateWith(Example("raycluster"), "{state: ready}"), "Running Ready");
  EXPECT_EQ(StateWith(Example("raycluster"),
                      "{conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreateHeadPod}]}"),
            "Pending FailedCreateHeadPod");
  EXPECT_EQ(StateWith(Example("rayservice"), "{conditions: [{type: Ready, status: 'False', reason: Initializing}]}"),
            "Pending Initializing");
  EXPECT_EQ(StateWith(Example("rayservice"), "{conditions: [{type: Ready, status: 'True'}]}"), "Running Ready");
}

}  // namespace
}  // namespace jobgate::test
