#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/text.h"
#include "kinds/volcano/fixtures.h"
#include "kinds/volcano/plugins.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;
using testing::Not;

struct RuleCase {
  const char* what;
  std::string spec;
  Strings findings;
  std::string name = "train";
};

void ExpectFindings(const std::vector<RuleCase>& cases) {
  for (const RuleCase& c : cases) EXPECT_EQ(Summary(Gate().Create(VolcanoJob(c.spec, c.name))), c.findings) << c.what;
}

TEST(VolcanoRules, Tasks) {
  ExpectFindings({
      {"unnamed tasks", "{tasks: [{replicas: 1}, {replicas: 2}]}", {}},
      {"a default name is taken",
       "{tasks: [{replicas: 1}, {name: default0, replicas: 2}]}",
       {"error volcano/tasks spec.tasks[1].name"}},
      {"no replicas", "{tasks: [{name: a}]}", {"warning volcano/replicas-omitted spec.tasks[0].replicas"}},
      {"zero replicas on purpose", "{tasks: [{name: a, replicas: 0}]}", {}},
      {"task minimum",
       "{tasks: [{replicas: 1, minAvailable: 2}]}",
       {"error volcano/min-available spec.tasks[0].minAvailable"}},
      {"job minimum", "{minAvailable: 3}", {"error volcano/min-available spec.minAvailable"}},
      {"job minimum below the tasks'", "{minAvailable: 1}", {}},
      {"minSuccess", "{minSuccess: 3}", {"warning volcano/min-success spec.minSuccess"}},
      {"maxRetry 0", "{maxRetry: 0}", {"warning volcano/max-retry-zero spec.maxRetry"}},
      {"partitions",
       "{tasks: [{replicas: 6, partitionPolicy: {totalPartitions: 3, partitionSize: 2, minPartitions: 2}}]}",
       {}},
      {"partition minimum",
       "{tasks: [{replicas: 6, minAvailable: 3, partitionPolicy: {totalPartitions: 3, partitionSize: 2, minPartitions: "
       "2}}]}",
       {"error volcano/partitions spec.tasks[0].minAvailable"}},
      {"more partitions needed than there are",
       "{tasks: [{replicas: 6, partitionPolicy: {totalPartitions: 3, partitionSize: 2, minPartitions: 4}}]}",
       {"error volcano/partitions spec.tasks[0].partitionPolicy.minPartitions"}},
      {"tier 0 is a tier",
       "{networkTopology: {highestTierAllowed: 0, highestTierName: rack}}",
       {"error volcano/network-topology spec.networkTopology.highestTierName"}},
      {"NUMA by limit",
       "{tasks: [{replicas: 1, topologyPolicy: restricted, template: {spec: {containers: [{name: a, image: 'a:1', "
       "resources: {limits: {cpu: 2}}}]}}}]}",
       {}},
      {"NUMA ignores a limit beside any request",
       "{tasks: [{replicas: 1, topologyPolicy: restricted, template: {spec: {containers: [{name: a, image: 'a:1', "
       "resources: {limits: {cpu: 2}, requests: {memory: 1Gi}}}]}}}]}",
       {"error volcano/numa-cpus spec.tasks[0].template.spec.containers[0].resources.requests.cpu"}},
  });
}

TEST(VolcanoRules, ATaskNeedsAPod) {
  for (const char* pod : {"null", "{}", "{spec: {restartPolicy: Never}}"}) {
    const Verdict verdict = Gate().Create(With(VolcanoJob("{}"), "/spec/tasks/0/template", pod));
    EXPECT_THAT(Summary(verdict), testing::ElementsAre(testing::EndsWith("spec.tasks[0].template.spec.containers")));
    EXPECT_EQ(verdict.decision, Decision::kDeny) << pod;
  }
}

TEST(VolcanoRules, OneMistakeIsOneFinding) {
  for (const char* spec : {
           "{tasks: []}",
           "{minAvailable: 2, minSuccess: 2, tasks: [{replicas: two, minAvailable: 2}]}",
           "{minAvailable: 1, tasks: [{replicas: -1}]}",
           "{plugins: {mpi: []}, tasks: [{name: Master, replicas: 1}, {name: worker, replicas: 1}]}",
           "{plugins: {mpi: --master=a}, tasks: [{name: a, replicas: 1}]}",
           "{policies: [{event: PodDied, action: RestartJob}]}",
           "{tasks: [{name: a, replicas: 1, dependsOn: {name: [b]}}, {name: b, replicas: 1, dependsOn: {name: [a]}}]}",
           "{minAvailable: 9, tasks: [{name: a, replicas: 1, dependsOn: {name: [b]}}, {name: b, replicas: 1}]}",
       }) {
    const Strings findings = Summary(Gate().Create(VolcanoJob(spec)));
    EXPECT_EQ(findings.size(), 1) << spec << "\n" << Join(findings, "\n");
  }
}

TEST(VolcanoRules, Names) {
  const std::string at_name = "error volcano/child-name metadata.name";
  const std::string claim = "{volumes: [{mountPath: /data, volumeClaimName: data}], tasks: [{name: w, replicas: 1}]}";
  const std::string ray = "{plugins: {ray: ['--head=h', '--headContainer=main']}, tasks: [{name: h, replicas: 1}]}";
  const std::string n54(54, 'n');
  ExpectFindings({
      {"a dot with no children", "{}", {}, "7b-v1.5"},
      {"a dot with svc", "{plugins: {svc: []}}", {at_name}, "v1.5"},
      {"a dot with ssh", "{plugins: {ssh: []}}", {at_name}, "v1.5"},
      {"a digit with implied svc", "{plugins: {tensorflow: []}}", {at_name}, "7b"},
      {"a digit with ssh", "{plugins: {ssh: []}}", {}, "7b"},
      {"50 with a volume", claim, {}, std::string(50, 'n')},
      {"51 with a volume", claim, {at_name}, std::string(51, 'n')},
      {"54 with ray", ray, {}, n54},
      {"55 with ray", ray, {at_name}, n54 + "n"},
      {"a long job is blamed once",
       "{tasks: [{name: master, replicas: 1}, {name: worker, replicas: 1}]}",
       {"error volcano/pod-name metadata.name"},
       n54 + "n"},
      {"a long task", "{tasks: [{name: " + n54 + "nn, replicas: 1}]}", {"error volcano/pod-name spec.tasks[0].name"}},
      {"host 9", "{plugins: {svc: []}, tasks: [{name: worker, replicas: 10}]}", {}, n54},
      {"host 10",
       "{plugins: {svc: []}, tasks: [{name: worker, replicas: 11}]}",
       {"error volcano/host-name spec.tasks[0].replicas"},
       n54},
      {"pod 10 is no host", "{tasks: [{name: worker, replicas: 11}]}", {}, n54},
      {"its own host name",
       "{plugins: {svc: []}, tasks: [{name: worker, replicas: 11, template: {spec: {hostname: h}}}]}",
       {},
       n54},
      {"a queue too long for a label",
       "{queue: " + std::string(64, 'q') + "}",
       {"error volcano/queue-name spec.queue"}},
  });
}

TEST(VolcanoRules, Dependencies) {
  const std::string tasks = "tasks: [{name: m, replicas: 1, dependsOn: {name: [w]}}, {name: w, replicas: 4";
  const Strings deadlock = {"error volcano/gang-deadlock spec.minAvailable"};
  ExpectFindings({
      {"the gang is the workers", "{minAvailable: 4, " + tasks + "}]}", {}},
      {"the default gang", "{" + tasks + "}]}", deadlock},
      {"0 means the default", "{minAvailable: 0, " + tasks + "}]}", deadlock},
      {"at the sum, each task's minimum counts", "{minAvailable: 3, " + tasks + ", minAvailable: 2}]}", deadlock},
      {"the waiting task needs nothing",
       "{tasks: [{name: m, replicas: 1, minAvailable: 0, dependsOn: {name: [w]}}, {name: w, replicas: 4}]}",
       {}},
      {"the awaited task needs nothing", "{" + tasks + ", minAvailable: 0}]}", {}},
      {"no gangs", "{schedulerName: default-scheduler, " + tasks + "}]}", {}},
      {"a pod's own scheduler counts",
       "{schedulerName: default-scheduler, " + tasks + ", template: {spec: {schedulerName: volcano}}}]}", deadlock},
      {"an unknown scheduler",
       "{schedulerName: other, " + tasks + "}]}",
       {"warning volcano/gang-deadlock spec.minAvailable"}},
      {"one of two awaited tasks needs nothing",
       "{tasks: [{name: m, replicas: 1, dependsOn: {name: [a, b]}}, {name: a, replicas: 1, minAvailable: 0}, {name: b, "
       "replicas: 1}]}",
       deadlock},
      {"and either will do",
       "{tasks: [{name: m, replicas: 1, dependsOn: {name: [a, b], iteration: any}}, {name: a, replicas: 1, "
       "minAvailable: 0}, {name: b, replicas: 1}]}",
       {}},
      {"itself",
       "{tasks: [{name: a, replicas: 1, dependsOn: {name: [a]}}]}",
       {"error volcano/depends-on spec.tasks[0].dependsOn.name"}},
      {"twice",
       "{minAvailable: 1, tasks: [{name: a, replicas: 1}, {name: b, replicas: 1, dependsOn: {name: [a, a]}}]}",
       {"error volcano/depends-on spec.tasks[1].dependsOn.name[1]"}},
      {"a diamond",
       "{minAvailable: 1, tasks: [{name: d, replicas: 1, dependsOn: {name: [b, c]}}, {name: b, replicas: 1, dependsOn: "
       "{name: [a]}}, {name: c, replicas: 1, dependsOn: {name: [a]}}, {name: a, replicas: 1}]}",
       {}},
      {"iteration",
       "{minAvailable: 1, tasks: [{name: a, replicas: 1}, {name: b, replicas: 1, dependsOn: {name: [a], iteration: "
       "Any}}]}",
       {"warning volcano/depends-on spec.tasks[1].dependsOn.iteration"}},
  });
}

TEST(VolcanoRules, FindsACycleThroughThousandsOfTasks) {
  constexpr int kTasks = 3000;
  Json job = VolcanoJob("{minAvailable: 1}");
  Json task = job["spec"]["tasks"][0];
  for (int i = 0; i < kTasks; ++i) {
    task["name"] = fmt::format("t{}", i);
    task["dependsOn"]["name"] = {fmt::format("t{}", (i + 1) % kTasks)};
    job["spec"]["tasks"][i] = task;
  }
  const Verdict verdict = Gate().Create(job);
  ASSERT_EQ(verdict.findings.size(), 1);
  EXPECT_THAT(verdict.findings[0].message, HasSubstr(R"("t4" -> ... -> "t0")"));
}

TEST(VolcanoRules, Policies) {
  const auto on_failure = [](const std::string& task) {
    return "tasks: [{replicas: 1, template: {spec: {restartPolicy: OnFailure, containers: [{name: main, image: 'a:1', "
           "resources: {limits: {nvidia.com/gpu: 1}}}]}}, " +
           task + "}]";
  };
  const std::string server = "{name: ps, replicas: 1, template: {spec: {restartPolicy: null}}}";
  ExpectFindings({
      {"repeats within a policy", "{policies: [{event: PodFailed, events: [PodFailed], action: RestartJob}]}", {}},
      {"repeats across policies",
       "{policies: [{event: PodFailed, action: RestartJob}, {events: [PodFailed], action: AbortJob}]}",
       {"error volcano/policy spec.policies[1].events[0]"}},
      {"no trigger", "{policies: [{action: RestartJob}]}", {"error volcano/policy spec.policies[0]"}},
      {"no action", "{policies: [{event: PodFailed}]}", {"error volcano/policy spec.policies[0].action"}},
      {"internal event",
       "{policies: [{event: PodRunning, action: AbortJob}]}",
       {"error volcano/policy spec.policies[0].event"}},
      {"* and an event",
       "{policies: [{events: ['*', PodFailed], action: AbortJob}]}",
       {"error volcano/policy spec.policies[0].events[0]"}},
      {"* and a code", "{policies: [{event: '*', action: AbortJob}, {exitCode: 3, action: RestartJob}]}", {}},
      {"code 0", "{policies: [{exitCode: 0, action: AbortJob}]}", {"error volcano/policy spec.policies[0].exitCode"}},
      {"code 256",
       "{policies: [{exitCode: 256, action: AbortJob}]}",
       {"warning volcano/idle-policy spec.policies[0].exitCode"}},
      {"a code's action",
       "{policies: [{exitCode: 3, action: OpenQueue}]}",
       {"warning volcano/idle-policy spec.policies[0].action"}},
      {"a code with OnFailure",
       "{" + on_failure("policies: [{exitCode: 3, action: AbortJob}, {event: TaskFailed, action: AbortJob}]") + "}",
       {"warning volcano/idle-policy spec.tasks[0].policies[0].exitCode"}},
      {"a code with two containers",
       "{policies: [{exitCode: 3, action: AbortJob}], tasks: [{replicas: 1, template: {spec: {containers: [{name: a, "
       "image: 'a:1'}, {name: b, image: 'a:1'}]}}}]}",
       {"warning volcano/idle-policy spec.policies[0].exitCode"}},
      {"timeout",
       "{policies: [{event: PodPending, action: AbortJob, timeout: '10'}]}",
       {"error volcano/duration spec.policies[0].timeout"}},
      {"crash loop",
       "{" + on_failure("name: a") + "}",
       {"warning volcano/crash-loop spec.tasks[0].template.spec.restartPolicy"}},
      {"crash loop that holds no GPU", "{tasks: [{replicas: 1, template: {spec: {restartPolicy: OnFailure}}}]}", {}},
      {"crash loop ended by *", "{policies: [{event: '*', action: AbortJob}], " + on_failure("name: a") + "}", {}},
      {"Always",
       "{tasks: [" + server + "]}",
       {"warning volcano/restart-always spec.tasks[0].template.spec.restartPolicy"}},
      {"a server that another task ends",
       "{tasks: [" + server + ", {name: w, replicas: 1, policies: [{event: TaskCompleted, action: CompleteJob}]}]}",
       {}},
  });
}

TEST(VolcanoRules, Plugins) {
  const auto with = [](const std::string& plugins, const std::string& pod = "{}") {
    return "{plugins: " + plugins +
           ", tasks: [{name: master, replicas: 1}, {name: worker, replicas: 2, template: {spec: " + pod + "}}]}";
  };
  const std::string named_port =
      "{containers: [{name: a, image: 'a:1', ports: [{name: mpijob-port, containerPort: 2222}]}]}";
  ExpectFindings({
      {"every spelling",
       with("{pytorch: [-master, master, -wait-master-enabled, '--port=0x50', --worker, worker]}"),
       {}},
      {"unknown", with("{pytroch: []}"), {"error volcano/plugin spec.plugins.pytroch"}},
      {"a boolean takes no next word",
       with("{svc: [--disable-network-policy, 'true']}"),
       {"warning volcano/plugin-arguments spec.plugins.svc[1]"}},
      {"no value", with("{mpi: [--port]}"), {"warning volcano/plugin-arguments spec.plugins.mpi[0]"}},
      {"what follows a bad flag is not read",
       with("{mpi: ['--slots=2', '--master=none']}"),
       {"warning volcano/plugin-arguments spec.plugins.mpi[0]"}},
      {"the last flag wins", with("{mpi: ['--master=none', '--master=master']}"), {}},
      {"no mpi worker", with("{mpi: ['--worker=ranks']}"), {"warning volcano/plugin-tasks spec.plugins.mpi[0]"}},
      {"no ray head", with("{ray: ['--workerContainer=main']}"), {"error volcano/plugin-tasks spec.plugins.ray"}},
      {"no ray container",
       with("{ray: ['--head=master', '--headContainer=main']}"),
       {"warning volcano/plugin-tasks spec.tasks[1].template.spec.containers"}},
      {"two rank zeros",
       with("{pytorch: ['--master=worker', '--worker=master']}"),
       {"warning volcano/plugin-tasks spec.tasks[1].replicas"}},
      {"no TensorFlow role",
       "{plugins: {tensorflow: []}, tasks: [{name: a, replicas: 2}]}",
       {"warning volcano/plugin-tasks spec.plugins.tensorflow"}},
      {"an unreadable port becomes 0",
       with("{pytorch: ['--port=http']}"),
       {"error volcano/plugin-port spec.plugins.pytorch[0]"}},
      {"a port that is not opened",
       with("{tensorflow: ['--port=http']}"),
       {"warning volcano/plugin-arguments spec.plugins.tensorflow[0]"}},
      {"a port's name is taken",
       with("{mpi: []}", named_port),
       {"error volcano/plugin-port spec.tasks[1].template.spec.containers[0].ports[0].name"}},
      {"by the same port", with("{mpi: ['--port=2222']}", named_port), {}},
      {"one host port, two containers",
       with("{pytorch: []}", "{hostNetwork: true, containers: [{name: a, image: 'a:1'}, {name: b, image: 'a:1'}]}"),
       {"error volcano/plugin-port spec.tasks[1].template.spec.hostNetwork"}},
  });
}

TEST(VolcanoRules, NeverShowsAnSshKey) {
  for (const char* arguments : {"['--ssh-privat-key=SECRET']", "[SECRET]", "['--ssh-private-key SECRET']"}) {
    const Verdict verdict = Gate().Create(VolcanoJob(fmt::format("{{plugins: {{ssh: {}}}}}", arguments)));
    ASSERT_EQ(verdict.findings.size(), 1) << arguments;
    EXPECT_THAT(Describe(verdict.findings[0]), Not(HasSubstr("SECRET")));
  }
}

TEST(VolcanoRules, ReadsIntegersAsGoDoes) {
  const std::pair<const char*, std::optional<int64_t>> cases[] = {
      {"22", 22},  {"+22", 22},  {"-1", -1},   {"0", 0},
      {"022", 18}, {"0o22", 18}, {"0X1f", 31}, {"0b11", 3},
      {"2_2", 22}, {"", {}},     {"08", {}},   {"0x", {}},
      {"--1", {}}, {"2__2", {}}, {"22 ", {}},  {"9223372036854775808", {}},
  };
  for (const auto& [text, value] : cases) EXPECT_EQ(volcano::ParseGoInteger(text), value) << text;
}

TEST(VolcanoRules, Volumes) {
  const auto mounting = [](const std::string& list, const std::string& path) {
    return "tasks: [{replicas: 1, template: {spec: {volumes: [{name: v, emptyDir: {}}], " + list +
           ": [{name: c, image: 'a:1', volumeMounts: [{name: v, mountPath: " + path + "}]}]}}}]}";
  };
  const std::string data = "{volumes: [{mountPath: /data, volumeClaimName: data}], ";
  ExpectFindings({
      {"one path twice",
       "{volumes: [{mountPath: /a, volumeClaimName: a}, {mountPath: /a, volumeClaimName: b}]}",
       {"error volcano/volume spec.volumes[1].mountPath"}},
      {"one claim twice",
       "{volumes: [{mountPath: /a, volumeClaimName: a}, {mountPath: /b, volumeClaimName: a}]}",
       {"warning volcano/volume spec.volumes[1].volumeClaimName"}},
      {"no access mode",
       "{volumes: [{mountPath: /a, volumeClaim: {resources: {requests: {storage: 1Gi}}}}]}",
       {"error volcano/volume spec.volumes[0].volumeClaim.accessModes"}},
      {"a container at a job volume",
       data + mounting("containers", "/data"),
       {"error volcano/mount-path spec.tasks[0].template.spec.containers[0].volumeMounts[0].mountPath"}},
      {"init containers get no job volume", data + mounting("initContainers", "/data"), {}},
      {"but they get a plugin's",
       "{plugins: {svc: []}, " + mounting("initContainers", "/etc/volcano"),
       {"error volcano/mount-path spec.tasks[0].template.spec.initContainers[0].volumeMounts[0].mountPath"}},
      {"the keys moved",
       "{plugins: {ssh: ['--ssh-key-file-path=/home/a/.ssh']}, " + mounting("containers", "/root/.ssh"),
       {}},
      {"the keys at no path",
       "{plugins: {ssh: ['--ssh-key-file-path=']}}",
       {"error volcano/mount-path spec.plugins.ssh[0]"}},
      {"a plugin's volume name",
       "{plugins: {svc: []}, tasks: [{replicas: 1, template: {spec: {volumes: [{name: train-svc, emptyDir: {}}]}}}]}",
       {"error volcano/mount-path spec.tasks[0].template.spec.volumes[0].name"}},
  });
}

TEST(VolcanoRules, Queues) {
  Gate gate;
  const auto judge = [&](const char* queue) {
    return Summary(gate.Create(VolcanoJob(fmt::format("{{queue: {}}}", queue))));
  };
  gate.context.Add("queues.scheduling.volcano.sh", Yaml("{metadata: {name: open}, status: {state: Open}}"));
  gate.context.Add("queues.scheduling.volcano.sh", Yaml("{metadata: {name: new}}"));
  gate.context.Add("queues.scheduling.volcano.sh", Yaml("{metadata: {name: shut}, status: {state: Closing}}"));
  EXPECT_EQ(judge("other"), Strings{});
  gate.context.complete = true;
  EXPECT_EQ(judge("open"), Strings{});
  EXPECT_EQ(judge("new"), Strings{});
  EXPECT_EQ(judge("other"), Strings{"warning volcano/queue-state spec.queue"});
  EXPECT_EQ(judge("shut"), Strings{"error volcano/queue-state spec.queue"});
  EXPECT_EQ(judge("root"), Strings{"error volcano/queue-name spec.queue"});

  const Json running = StoredVolcanoJob("{queue: shut}");
  EXPECT_EQ(Summary(gate.Update(With(running, "/spec/tasks/0/replicas", "3"), running)), Strings{});
}

}  // namespace
}  // namespace jobgate::test
