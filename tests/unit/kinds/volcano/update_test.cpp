#include <gtest/gtest.h>

#include "kinds/volcano/fixtures.h"

namespace jobgate::test {
namespace {

constexpr const char* kRichSpec = R"(
runningEstimate: 90s
plugins: {mpi: []}
volumes:
  - {mountPath: /data, volumeClaim: {accessModes: [ReadWriteMany], resources: {requests: {storage: 1Gi}}}}
tasks:
  - {name: master, replicas: 1}
  - name: worker
    replicas: 4
    template:
      spec:
        hostNetwork: true
        volumes: [{name: scratch, emptyDir: {sizeLimit: 1024Mi}}]
        containers:
          - name: main
            image: "trainer:1.0"
            env: [{name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
            resources: {limits: {cpu: 0.5}}
  - {replicas: 1}
)";

TEST(VolcanoDefaults, AreThoseOfVolcanosMutator) {
  const Json spec = Gate().Stored(VolcanoJob(kRichSpec))["spec"];
  EXPECT_EQ(spec["minAvailable"], 6);
  EXPECT_EQ(spec["plugins"], Yaml("{mpi: [], ssh: [], svc: []}"));
  EXPECT_EQ(spec["tasks"][2]["name"], "default2");
  EXPECT_EQ(spec["tasks"][1]["minAvailable"], 4);
  EXPECT_EQ(spec["tasks"][1]["maxRetry"], 3);
  EXPECT_EQ(spec["tasks"][1]["template"]["spec"]["dnsPolicy"], "ClusterFirstWithHostNet");
  EXPECT_EQ(spec["tasks"][1]["template"]["spec"]["containers"][0]["resources"]["limits"]["cpu"], "500m");
  EXPECT_FALSE(spec.contains("schedulerName"));
}

TEST(VolcanoDefaults, BlanksThatVolcanoWouldMendAreMendedEveryTime) {
  const Json file = VolcanoJob(R"({queue: "", tasks: [{name: "", replicas: 1, topologyPolicy: "",
      policies: [{event: "", exitCode: 3, action: AbortJob}], template: {spec: {hostNetwork: true, dnsPolicy: ""}}}]})");
  const Json stored = Gate().Stored(file);
  EXPECT_EQ(stored, Gate().Stored(VolcanoJob(R"({queue: default, tasks: [{replicas: 1,
      policies: [{exitCode: 3, action: AbortJob}], template: {spec: {hostNetwork: true}}}]})")));
  EXPECT_EQ(Summary(Gate().Create(file)), Strings{});
  EXPECT_EQ(Gate().Stored(file, &stored), stored);
}

TEST(VolcanoDefaults, APlatformQueueReplacesOnlyTheDefaultOne) {
  const Gate gate("{defaults: {queue: research}}");
  EXPECT_EQ(gate.Stored(VolcanoJob("{}"))["spec"]["queue"], "research");
  EXPECT_EQ(gate.Stored(VolcanoJob("{queue: mine}"))["spec"]["queue"], "mine");
  const Json defaulted_by_crd = VolcanoJob("{queue: default}");
  const Json stored = gate.Stored(defaulted_by_crd);
  EXPECT_EQ(stored["spec"]["queue"], "research");
  EXPECT_EQ(gate.Stored(defaulted_by_crd, &stored), stored);
}

TEST(VolcanoDefaults, TheMutatorWarnsOfAZeroThatVolcanoWillErase) {
  const Gate gate;
  const Json job = VolcanoJob("{tasks: [{replicas: 1, maxRetry: 0}]}");
  const Strings warning = {"warning volcano/max-retry-zero spec.tasks[0].maxRetry"};
  EXPECT_EQ(Summary(Mutate(gate.RequestFor(job), gate.settings(), gate.context)), warning);
  EXPECT_EQ(Summary(gate.Create(job)), warning);
}

TEST(VolcanoUpdate, TheOriginalFileChangesNothing) {
  const Json file = With(VolcanoJob(kRichSpec), "/spec/tasks/0/maxRetry", "0");
  Json stored = Gate().Stored(file);
  stored = With(stored, "/spec/tasks/0/maxRetry", "3");
  stored = With(stored, "/spec/schedulerName", "volcano-b");
  stored = With(stored, "/spec/volumes/0/volumeClaimName", "train-pvc-abc");
  EXPECT_EQ(Gate().Stored(file, &stored), stored);
  EXPECT_EQ(Summary(Gate().Update(file, stored)), Strings{});
}

TEST(VolcanoUpdate, AnOmittedTaskMinimumFollowsReplicas) {
  const Json stored = StoredVolcanoJob("{minAvailable: 1, tasks: [{name: worker, replicas: 4}]}");
  const Json file = VolcanoJob("{minAvailable: 1, tasks: [{name: worker, replicas: 2}]}");
  EXPECT_EQ(Gate().Stored(file, &stored)["spec"]["tasks"][0]["minAvailable"], 2);
  EXPECT_EQ(Summary(Gate().Update(file, stored)), Strings{});
}

TEST(VolcanoUpdate, JudgesEachEdit) {
  const Json stored = Gate().Stored(VolcanoJob(kRichSpec));
  const std::string pod = "/spec/tasks/1/template/spec";
  const struct {
    std::string pointer;
    const char* value;
    std::string refused_at;
  } cases[] = {
      {"/spec/priorityClassName", "high"},
      {"/spec/tasks/1/replicas", "9"},
      {"/spec/tasks/1/minAvailable", "0"},
      {"/metadata/labels", "{team: a}"},
      // What Volcano's controller changes in writing a job back.
      {"/spec/volumes/0/volumeClaimName", "train-pvc-abc"},
      {"/spec/runningEstimate", "1m30s"},
      {pod + "/volumes/0/emptyDir/sizeLimit", "1Gi"},
      {pod + "/containers/0/env/0/valueFrom/resourceFieldRef/divisor", "'0'"},
      {"/spec/tasks/0/template/spec/containers/0/resources", "{}"},
      {"/spec/runningEstimate", "91s", "spec.runningEstimate"},
      {"/spec/queue", "other", "spec.queue"},
      {"/spec/plugins/env", "[]", "spec.plugins.env"},
      {"/spec/volumes", "null", "spec.volumes"},
      {"/spec/tasks/1/maxRetry", "5", "spec.tasks[1].maxRetry"},
      {pod + "/containers/0/image", "'trainer:1.1'", "spec.tasks[1].template.spec.containers[0].image"},
  };
  for (const auto& c : cases) {
    const Strings expected = c.refused_at.empty() ? Strings{} : Strings{"error volcano/immutable " + c.refused_at};
    EXPECT_EQ(Summary(Gate().Update(With(stored, c.pointer, c.value), stored)), expected) << c.pointer;
  }
}

TEST(VolcanoUpdate, RefusesAnotherTask) {
  const Json stored = StoredVolcanoJob("{}");
  const Json grown = StoredVolcanoJob("{tasks: [{name: worker, replicas: 2}, {name: ps, replicas: 1}]}");
  EXPECT_EQ(Summary(Gate().Update(grown, stored)), Strings{"error volcano/immutable spec.tasks"});
}

TEST(VolcanoUpdate, WarnsWhenRemovedPodsWouldTripAPolicy) {
  const struct {
    const char* job_policies;
    const char* task_policies;
    bool warns;
  } cases[] = {
      {"[{event: PodEvicted, action: RestartJob}]", "[]", true},
      {"[]", "[{event: '*', action: AbortJob}]", true},
      {"[{events: [PodFailed], action: TerminateJob}]", "[]", true},
      {"[{event: PodEvicted, action: RestartJob}]", "[{event: PodEvicted, action: ResumeJob}]", false},
      {"[{event: TaskCompleted, action: CompleteJob}]", "[]", false},
  };
  for (const auto& c : cases) {
    Json stored = StoredVolcanoJob("{minAvailable: 1, tasks: [{name: worker, replicas: 4, minAvailable: 1}]}");
    stored = With(With(stored, "/spec/policies", c.job_policies), "/spec/tasks/0/policies", c.task_policies);
    EXPECT_EQ(Summary(Gate().Update(With(stored, "/spec/tasks/0/replicas", "2"), stored)),
              c.warns ? Strings{"warning volcano/scale-down-policy spec.tasks[0].replicas"} : Strings{})
        << c.job_policies << c.task_policies;
    EXPECT_EQ(Summary(Gate().Update(With(stored, "/spec/tasks/0/replicas", "5"), stored)), Strings{});
  }
}

}  // namespace
}  // namespace jobgate::test
