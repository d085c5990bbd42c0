#include "cli/lint/lint_cluster.h"

#include <functional>
#include <set>

#include "base/failure.h"
#include "kube/names.h"
#include "lint/linter.h"

namespace jobgate {

void LintCluster::Join(const Inputs& inputs, bool namespace_given, LintOptions& options) {
  const Catalog& catalog = *options.settings.catalog;
  std::set<const Kind*> kinds;
  std::set<std::string> namespaces;
  std::set<std::string> about_to_exist;
  // Only reading the files tells which jobs they hold, and a cluster's CRDs are too large to read them all.
  LintOptions listing = options;
  listing.only_lists_jobs = true;
  LintFiles(inputs, listing, [&](const std::vector<Result>& results) {
    for (const Result& result : results) {
      if (result.api_version == "v1" && result.kind == "Namespace") about_to_exist.insert(result.name);
      if (!result.judged()) continue;
      if (const Kind* kind = catalog.Find(result.api_version, result.kind)) kinds.insert(kind);
      if (IsValidName(result.namespace_name, NameFormat::kDnsLabel)) namespaces.insert(result.namespace_name);
    }
  });
  if (namespace_given) namespaces.insert(options.namespace_name);
  for (const std::string& name : namespaces) {
    // A snapshot of one namespace still serves a repository that has jobs for others.
    const bool is_required = source_->Covers(name) || (namespace_given && name == options.namespace_name);
    if (is_required && !about_to_exist.contains(name)) required_namespaces_.push_back(name);
  }

  const ClusterPolicies objects = source_->ReadPolicies(namespaces, catalog);
  ReportReplacedPolicies(*options.settings.policies, objects);
  policies_ = WithClusterPolicies(*options.settings.policies, objects);
  options.settings.policies = &policies_;
  options.settings.keeps_built_in_schemas = options.settings.validations.empty();
  for (const Kind* kind : kinds) {
    // It has been given with --crd.
    if (options.settings.validations.contains(kind)) continue;
    if (const Json crd = source_->ReadCrd(kind->info().type()); !crd.is_null())
      UseCrd(Tree(crd).root(), options.settings);
  }
  options.settings.from_snapshot = source_->is_snapshot();
  options.cluster = {source_, &source_->context()};
}

void LintCluster::Finish(bool strict, std::vector<std::string>& troubles) const {
  const auto attempt = [&troubles](const std::function<void()>& require) {
    try {
      require();
    } catch (const Failure& failure) {
      troubles.emplace_back(failure.what());
    }
  };
  for (const std::string& name : required_namespaces_) attempt([&] { source_->RequireNamespace(name); });
  source_->ReportGaps();
  attempt([this] { source_->RequireSomeRights(); });
  if (strict) attempt([this] { source_->RequireWholeVerdicts(); });
}

}  // namespace jobgate
