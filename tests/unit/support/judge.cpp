#include "support/judge.h"

#include <gtest/gtest.h>
#include <stdexcept>

#include "base/file.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "engine/catalog.h"
#include "kube/versions.h"
#include "policy/load.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::test {
namespace {

std::string KeyOf(const ObjectKey& key) { return fmt::format("{}/{}/{}", key.resource, key.namespace_name, key.name); }

}  // namespace

Json Yaml(std::string_view text) { return ReadOneDocument(text, "test"); }

std::string ProjectFile(const std::string& path) { return ReadFile(path); }

Json Example(const std::string& name, std::string_view merge_patch) {
  Json object = Yaml(ProjectFile("examples/valid/" + name + ".yaml"));
  object.merge_patch(Yaml(merge_patch));
  return object;
}

Json With(Json object, const std::string& pointer, std::string_view value) {
  const Json parsed = Yaml(fmt::format("value: {}", value))["value"];
  if (parsed.is_null()) return object.patch(Json::array({{{"op", "remove"}, {"path", pointer}}}));
  object[Json::json_pointer(pointer)] = parsed;
  return object;
}

PolicySet PolicyOf(std::string_view spec) {
  const Json policy = {{"apiVersion", "jobgate.dev/v1alpha1"},
                       {"kind", "Policy"},
                       {"metadata", {{"name", "test"}}},
                       {"spec", Yaml(spec)}};
  return ParsePolicies({{"policy.json", DumpJson(policy)}}, BuiltInCatalog().vocabulary());
}

void FakeContext::Add(std::string_view resource, const Json& object) {
  const Tree tree(object);
  const Field metadata = tree.root()["metadata"];
  const bool cluster_wide =
      resource.starts_with("cluster") || resource == "namespaces" || resource.starts_with("queues.");
  const std::string_view namespace_name =
      metadata["namespace"] || cluster_wide ? metadata["namespace"].text() : "default";
  objects_[KeyOf({resource, namespace_name, metadata["name"].text()})] = MakeDocument(object);
}

const Cell& Cells(const Json& value) {
  thread_local const void* test = nullptr;
  thread_local std::vector<Document> kept;
  if (const void* now = testing::UnitTest::GetInstance()->current_test_info(); std::exchange(test, now) != now)
    kept.clear();
  return *kept.emplace_back(MakeDocument(value));
}

Lookup FakeContext::Find(const ObjectKey& key) const {
  const auto found = objects_.find(KeyOf(key));
  return found == objects_.end() ? Lookup{.absent = complete} : Lookup{.object = found->second};
}

Request Gate::RequestFor(const Json& object, const Json* before) const {
  const Tree tree(object);
  const Kind* kind = BuiltInCatalog().Find(tree.root()["apiVersion"].text(), tree.root()["kind"].text());
  if (kind == nullptr) throw std::invalid_argument("unknown kind: " + DumpJson(object));
  return {.kind = kind,
          .operation = before == nullptr ? Operation::kCreate : Operation::kUpdate,
          .object = &Cells(object),
          .old_object = before != nullptr ? &Cells(*before) : nullptr,
          .namespace_name = namespace_name,
          .user = user,
          .from_file = from_file};
}

Settings Gate::settings() const { return {.policies = &policies}; }

Verdict Gate::Create(const Json& object) const { return Review(RequestFor(object), settings(), context); }

Verdict Gate::Update(const Json& object, const Json& before) const {
  return Review(RequestFor(object, &before), settings(), context);
}

Json Gate::Stored(const Json& object, const Json* before) const {
  const Json patch = Mutate(RequestFor(object, before), settings(), context).patch.ToJson();
  return object.patch(patch);
}

Strings Summary(const Verdict& verdict) {
  Strings lines;
  for (const Finding& finding : verdict.findings) {
    lines.push_back(fmt::format("{} {} {}", finding.severity == Severity::kError ? "error" : "warning", finding.rule,
                                finding.path.str()));
  }
  return lines;
}

Verdict JudgePod(std::string_view pod_spec, const PodAdditions& added) {
  const Json pod = {{"spec", Yaml(pod_spec)}};
  const Tree tree(pod);
  constexpr std::string_view kVersionComment = "# On Kubernetes ";
  StatedVersions stated;
  if (pod_spec.starts_with(kVersionComment))
    stated.kubernetes_minor = ParseKubernetesMinor(pod_spec.substr(kVersionComment.size()));
  const EmptyContext nothing;
  const StatedContext context(nothing, stated);
  Workload job(tree.root(), "default", context);
  job.roles.emplace_back("main", tree.root(), tree.root()).added = added;
  Findings found;
  Schema::BuiltIn("kubernetes.json", "PodTemplateSpec").Check(tree.root(), {}, found);
  RunRules(PodRules(), job, nullptr, found);
  Verdict verdict{.findings = found.Take()};
  for (const Finding& finding : verdict.findings) {
    if (finding.severity == Severity::kError) verdict.decision = Decision::kDeny;
  }
  return verdict;
}

}  // namespace jobgate::test
