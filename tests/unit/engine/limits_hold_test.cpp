#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <random>

#include "base/text.h"
#include "job/kind/selection.h"
#include "policy/load.h"
#include "support/judge.h"

// Under one policy, no sequence of a tenant's writes gets a job past it. --gtest_random_seed=N tries other sequences.
namespace jobgate::test {
namespace {

constexpr const char* kHeldPolicy = R"yaml(
apiVersion: jobgate.dev/v1alpha1
kind: Policy
metadata: {name: held}
spec:
  limits: {replicas: 16, resources: {"*/gpu": 16}, runTime: 1h}
  queueSystem: Kueue
  defaults: {activeDeadlineSeconds: 60, queue: q}
  allowedRegistries: [registry.example.com, docker.io/tensorflow]
  forbidPrivileged: true
  requiredLabels: [team]
  custom:
    - {name: cpus, target: role, message: m, fix: f,
       expression: "role.resources.?cpu.orValue(quantity('0')).asApproximateFloat() <= 12 && role.gpus < 99"}
    - {name: capabilities, target: container, message: m, fix: f,
       expression: "container.?securityContext.?capabilities.?add.orValue([]).all(c, c == 'CHOWN')"}
    - {name: host, target: pod, message: m, fix: f,
       expression: "!pod.spec.?hostPID.orValue(false) && !pod.spec.?hostIPC.orValue(false)"}
    - {name: variables, target: container, message: m, fix: f, schema: {properties: {envFrom: {maxItems: 1}}}}
  exceptions:
    - {users: [alice], limits: {resources: {nvidia.com/gpu: 40}}, reason: r, until: 2099-01-01}
    - {users: [alice], rules: [policy/privileged], reason: r, until: 2099-01-01}
---
apiVersion: jobgate.dev/v1alpha1
kind: JobKind
metadata: {name: deployment}
spec: {group: apps, versions: [v1], kind: Deployment, resource: deployments, select: Accelerators, scale: spec.replicas,
       roles: [{replicas: spec.replicas, template: spec.template}]}
)yaml";

constexpr std::string_view kKueuesGate = "kueue.x-k8s.io/pod-suspending-parent";

// Kueue holds back the pods of these kinds by that annotation, since they cannot be suspended.
bool NeedsKueuesGate(const Workload& job) {
  return job.labels[kKueueQueueLabel] && Contains({"LeaderWorkerSet", "Deployment"}, job.root["kind"].text());
}

// How far a job is past each requirement of kHeldPolicy, worked out without the rules.
using Excess = std::map<std::string, double>;

void AddExcessOfRole(const Role& role, bool is_alice, Excess& excess) {
  excess[role.name + " cpus"] = PodRequests(role)["cpu"].approximate() - 12;
  for (const char* key : {"hostPID", "hostIPC"}) excess[role.name + key] = role.spec[key].is_true() ? 1 : 0;
  for (const Container& container : role.containers) {
    const std::string name = fmt::format("{}/{} ", role.name, container.name);
    const Field security = container.field["securityContext"];
    const std::string image(container.field["image"].text());
    excess[name + image] = image.starts_with("elsewhere.") ? 1 : 0;
    excess[name + "privileged"] = security["privileged"].is_true() && !is_alice ? 1 : 0;
    excess[name + "envFrom"] = static_cast<double>(container.field["envFrom"].size()) - 1;
    for (const Field added : security["capabilities"]["add"].items())
      excess[name + std::string(added.text())] = added.text() != "CHOWN" ? 1 : 0;
  }
}

Excess ExcessOf(const Workload& job, bool is_alice) {
  Excess excess = {{"pods", -16}, {"gpus", -16}, {"team", job.labels["team"] ? 0 : 1}};
  if (is_alice) excess["nvidia"] = -40;
  for (const Field& deadline : job.deadlines)
    excess["seconds"] = std::max(excess["seconds"], static_cast<double>(deadline.integer().value_or(INT32_MAX)) - 3600);
  for (const Role& role : job.roles) {
    const auto pods = static_cast<double>(role.peak_replicas());
    ResourceList requests = PodRequests(role);
    excess["pods"] += pods;
    excess["gpus"] += pods * requests["amd.com/gpu"].approximate();
    excess[is_alice ? "nvidia" : "gpus"] += pods * requests["nvidia.com/gpu"].approximate();
    if (NeedsKueuesGate(job) && !role.pod["metadata"]["annotations"][kKueuesGate]) excess["ungated"] = 1;
    AddExcessOfRole(role, is_alice, excess);
  }
  std::erase_if(excess, [](const auto& each) { return each.second <= 0; });
  return excess;
}

class LimitsHold : public testing::TestWithParam<std::string> {
 protected:
  LimitsHold() {
    context_.Add("clustertrainingruntimes.trainer.kubeflow.org",
                 With(Example("clustertrainingruntime"), "/metadata/name", "torch"));
    const Json pod = Yaml("spec: {containers: [{name: a, image: 'registry.example.com/a:1'}]}");
    const Json metadata = Yaml("{name: a, labels: {team: a}}");
    if (GetParam() == "deployment") {
      example_ = {{"apiVersion", "apps/v1"}, {"kind", "Deployment"}, {"spec", {{"replicas", 2}, {"template", pod}}}};
    } else {
      example_ = Example(GetParam());
    }
    example_["metadata"] = metadata;
    kind_ = catalog_.Find(example_["apiVersion"].get<std::string>(), example_["kind"].get<std::string>());
    if (GetParam() == "trainjob") example_["spec"]["runtimeRef"] = {{"name", "torch"}};
  }

  template <typename Choice>
  Choice Pick(std::initializer_list<Choice> choices) {
    return choices.begin()[random_() % choices.size()];
  }

  // The example, with pods that are well within the limits. Half of them have no GPU.
  Json Modest() {
    const Tree tree(example_);
    Edits edits(Cells(example_));
    const Json limits = Yaml(Pick({"{cpu: 4}", "{cpu: 4, nvidia.com/gpu: 1}"}));
    const Workload job = Read(tree);
    for (const Role& role : job.roles) {
      if (const std::optional<Path> resources = ResourcesOf(role)) edits.Set(*resources, {{"limits", limits}});
    }
    for (const Field& deadline : job.deadlines) {
      if (deadline) edits.Remove(deadline.path());
    }
    return edits.result()->ToJson();
  }

  // One thing that a tenant might change.
  Json Edited(const Json& object) {
    const Tree tree(object);
    const Workload job = Read(tree);
    Edits edits(Cells(object));
    const Role& role = job.roles[random_() % job.roles.size()];
    const std::optional<Path> resources = ResourcesOf(role);
    const Path container = resources ? resources->parent() : Path();
    const auto set = [&](const Path& path, std::initializer_list<const char*> values) {
      const Json value = Yaml(fmt::format("value: {}", Pick(values)))["value"];
      value.is_null() ? edits.Remove(path) : edits.Set(path, value);
    };
    const auto move = random_() % (resources ? 15 : 5);
    if (move == 0 && role.replicas_field) set(role.replicas_field.origin().path, {"1", "2", "5", "20", "50"});
    if (move == 1) set({"metadata", "labels", "team"}, {"a", "null"});
    if (move == 2) set(Path{"metadata", "labels"} / kKueueQueueLabel, {"q", "null"});
    if (move == 2 && NeedsKueuesGate(job)) edits.Remove(role.pod["metadata"].path());
    if (move == 3 && !job.suspend.nowhere()) set(job.suspend.path(), {"true", "false"});
    if (move == 4) {
      set(Path{"metadata", "annotations"} /
              Pick({"jobgate.dev/failed", "jobgate.dev/defaults", "jobgate.dev/exceptions"}),
          {"null", "x", R"('{"v":1,"added":{"metadata":{"labels":{"team":"a"}}}}')", R"('["held/0","held/1"]')"});
    }
    if (move == 5 || move == 6) set(resources.value() / "limits" / "nvidia.com/gpu", {"null", "1", "8", "24"});
    if (move == 7) set(resources.value() / "limits" / "amd.com/gpu", {"null", "1", "24"});
    if (move == 8) set(resources.value() / "limits" / "cpu", {"4", "13", "200"});
    if (move == 9) set(container / "image", {"registry.example.com/a:2", "elsewhere.io/a:1", "elsewhere.io/b:1"});
    if (move == 14 && !job.deadlines.empty()) set(job.deadlines.back().origin().path, {"60", "7200", "9000", "null"});
    if (move >= 10 && GetParam() == "trainjob") return edits.result()->ToJson();
    if (move == 10) set(container / "securityContext" / "privileged", {"true", "null"});
    if (move == 11)
      set(container / "securityContext" / "capabilities" / "add", {"[IPC_LOCK]", "[IPC_LOCK, SYS_ADMIN]", "[CHOWN]"});
    if (move == 12) set(container.parent().parent() / Pick({"hostPID", "hostIPC"}), {"true", "true", "null"});
    if (move == 13) {
      for (int more = Pick({1, 2}); more > 0; --more)
        edits.Insert(container / "envFrom", 0, Yaml("configMapRef: {name: a}"));
    }
    return edits.result()->ToJson();
  }

  Json AfterKueue(const Json& object) const {
    const Tree tree(object);
    const Workload job = Read(tree);
    Edits edits(Cells(object));
    for (const Role& role : job.roles) {
      if (NeedsKueuesGate(job)) edits.Set(role.pod["metadata"]["annotations"][kKueuesGate].path(), "a");
    }
    return edits.result()->ToJson();
  }

  // What the API server would store; nothing if it would refuse. It runs Kueue's mutator first, and sends jobgate only
  // what is selected.
  std::optional<Json> Write(const Json& written, const Json* stored) const {
    Json object = AfterKueue(written);
    if (!Selected(object)) return object;
    Request request = RequestOf(object, stored);
    const Json patch = Mutate(request, settings(), context_).patch.ToJson();
    Json mutated = object.patch(patch);
    request.object = &Cells(mutated);
    if (Validate(request, settings(), context_).decision != Decision::kAllow) return std::nullopt;
    return mutated;
  }

  std::optional<Json> Scale(const Json& stored, int64_t replicas) {
    context_.Add(kind_->info().resource(), stored);
    std::string pointer(kind_->info().scale_path);
    std::ranges::replace(pointer, '.', '/');
    const Json before = {{"metadata", {{"name", "a"}}},
                         {"spec", {{"replicas", stored.value(Json::json_pointer(pointer), 0)}}}};
    const Json after = With(before, "/spec/replicas", std::to_string(replicas));
    Request request = RequestOf(after, &before);
    request.subresource = "scale";
    if (Validate(request, settings(), context_).decision != Decision::kAllow) return std::nullopt;
    const Tree tree(stored);
    Edits edits(Cells(stored));
    kind_->Scale(Read(tree), replicas, edits);
    return edits.result()->ToJson();
  }

  bool Selected(const Json& object) const {
    const Tree tree(object);
    return IsSelected(kind_->info(), Read(tree));
  }

  // Of a job that the policy holds for.
  Excess HeldExcess(const Json& object) const {
    const Tree tree(object);
    return Selected(object) ? ExcessOf(Read(tree), user_ == "alice") : Excess();
  }

  Strings RefusalsAsNew(const Json& object) const {
    Strings rules;
    for (const Finding& finding : Review(RequestOf(object, nullptr), settings(), context_).findings) {
      if (finding.severity == Severity::kError && !finding.policy.empty()) rules.push_back(finding.rule);
    }
    return rules;
  }

  const Kind* kind_ = nullptr;
  std::string user_;
  std::mt19937 random_{static_cast<uint32_t>(HashText(GetParam())) + GTEST_FLAG_GET(random_seed)};

 private:
  Workload Read(const Tree& tree) const { return kind_->Read(tree.root(), "default", context_); }
  Settings settings() const { return {.policies = &policies_, .catalog = &catalog_}; }
  Request RequestOf(const Json& object, const Json* stored) const {
    return {.kind = kind_,
            .operation = stored != nullptr ? Operation::kUpdate : Operation::kCreate,
            .object = &Cells(object),
            .old_object = stored != nullptr ? &Cells(*stored) : nullptr,
            .user = {user_}};
  }

  // Nothing for a role whose pods the author does not write.
  std::optional<Path> ResourcesOf(const Role& role) const {
    if (GetParam() == "trainjob") return Path{"spec", "trainer", "resourcesPerNode"};
    const Path container = role.spec["containers"].item(0).origin().path;
    if (container.empty() || !std::holds_alternative<size_t>(container.steps().back())) return std::nullopt;
    return container / "resources";
  }

  PolicySet policies_ = ParsePolicies({{"held.yaml", kHeldPolicy}}, BuiltInCatalog().vocabulary());
  Catalog catalog_{BuiltInCatalog(), policies_};
  FakeContext context_;
  Json example_;
};

TEST_P(LimitsHold, WhateverATenantCreatesUpdatesAndScales) {
  // A kind that is selected has more ways to go wrong.
  const int jobs = kind_->info().selector.empty() ? 6 : 18;
  constexpr int kWrites = 12;
  int admitted = 0;
  int refused = 0;
  for (int i = 0; i < jobs; ++i) {
    user_ = Pick({"alice", "bob"});
    const Json modest = Modest();
    std::optional<Json> stored = Write(modest, nullptr);
    // A default queue would come too late for Kueue's gate.
    if (!stored) stored = Write(With(modest, "/metadata/labels/kueue.x-k8s.io~1queue-name", "q"), nullptr);
    ASSERT_TRUE(stored) << testing::PrintToString(RefusalsAsNew(modest));
    ASSERT_THAT(HeldExcess(*stored), testing::IsEmpty());
    // Every other job is from before the policy, so it may have faults. Those may stay, but not grow.
    const bool is_old = i % 2 == 1;
    for (int faults = 0; is_old && faults < 20; ++faults) stored = AfterKueue(Edited(*stored));

    for (int write = 0; write < kWrites; ++write) {
      const bool scales = !kind_->info().scale_path.empty() && random_() % 4 == 0;
      const std::optional<Json> next = scales
                                           ? Scale(*stored, Pick<int64_t>({0, 1, 3, 12, 60}))
                                           : Write(Edited(Pick({true, false}) ? *stored : Edited(*stored)), &*stored);
      ++(next ? admitted : refused);
      if (!next) continue;
      SCOPED_TRACE(fmt::format("{} changed {}\nby {}", user_, DumpJson(*stored), DumpJson(Json::diff(*stored, *next))));
      Excess allowed = HeldExcess(*stored);
      for (const auto& [what, excess] : HeldExcess(*next)) ASSERT_LE(excess, allowed[what]) << what;
      if (!is_old) {
        ASSERT_THAT(RefusalsAsNew(*next), testing::IsEmpty());
      }
      stored = next;
    }
  }
  EXPECT_GT(admitted, jobs);
  EXPECT_GT(refused, 0);
}

Strings HeldKinds() {
  Strings kinds = kJobExamples;
  kinds.emplace_back("deployment");
  return kinds;
}

INSTANTIATE_TEST_SUITE_P(EveryKind, LimitsHold, testing::ValuesIn(HeldKinds()), [](const auto& each) {
  std::string name = each.param;
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace
}  // namespace jobgate::test
