#include "cli/cluster_source.h"

#include <CLI/CLI.hpp>
#include <map>

#include "cli/lint_flags.h"
#include "diagnose/evidence_types.h"
#include "document/failure.h"
#include "document/text.h"
#include "engine/stored_types.h"
#include "lint/inputs.h"
#include "store/cluster_types.h"
#include "store/snapshot.h"
#include "workload/versions.h"

namespace jobgate {
namespace {

std::vector<StoredType> TypesForCommands(const Catalog& catalog) {
  std::vector<StoredType> types = LookedUpTypes(catalog);
  std::ranges::copy(NamedOnlyTypes(), std::back_inserter(types));
  return types;
}

}  // namespace

void KubeconfigFlags::AddTo(CLI::App& command) {
  command.add_option("--kubeconfig", path, "Default: $KUBECONFIG, or else ~/.kube/config")->type_name("FILE");
  command.add_option("--context", context, "Default: the kubeconfig's current context")->type_name("NAME");
}

ClusterSource::ClusterSource(const KubeconfigFlags& kubeconfig, const Catalog& catalog)
    : client_(std::make_unique<Client>(LoadKubeconfig(kubeconfig.path, kubeconfig.context))),
      live_(std::make_unique<LiveView>(*client_, DiagnosisTypesWithNames(catalog))),
      recorder_(std::make_unique<GapRecorder>(*live_)),
      namespace_name_(client_->config().namespace_name) {
  // Every user who is signed in may read this, so one clear error takes the place of one for each file.
  if (const Response response = client_->Get("/api"); !response.ok()) {
    throw Failure("cannot read the cluster: " + response.Brief());
  }
}

ClusterSource::ClusterSource(const std::string& snapshot_path, const Catalog& catalog)
    : recorder_(std::make_unique<GapRecorder>(snapshot_)) {
  const Inputs inputs = FindInputs({snapshot_path});
  if (!inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));
  if (inputs.files.empty())
    throw Failure(fmt::format("there is no YAML or JSON file in the snapshot {}", Quote(snapshot_path)));
  const std::vector<StoredType> types = TypesForCommands(catalog);
  for (const Input& file : inputs.files) ReadSnapshot(file.Read(), file.name(), types, snapshot_);
}

void ClusterSource::ReportGaps(bool with_unserved) const {
  const std::set<std::string> forbidden = live_ ? live_->Forbidden() : std::set<std::string>();
  const std::set<std::string> not_served = live_ ? live_->NotServed() : std::set<std::string>();
  std::map<std::string_view, std::vector<std::string>> by_cause;
  for (const std::string& resource : recorder_->gaps()) {
    // These can only excuse a job, and few clusters have any.
    if (resource == kDeviceClasses) continue;
    // Without these, the versions are the documented defaults.
    if (resource == kVersionKey.resource || resource == kCrdResource) continue;
    if (!live_) by_cause["the snapshot lacks them"].push_back(resource);
    if (forbidden.contains(resource)) by_cause["you may not read them"].push_back(resource);
    if (with_unserved && not_served.contains(resource)) by_cause["the cluster does not serve them"].push_back(resource);
  }
  for (const auto& [cause, resources] : by_cause) {
    fmt::print(stderr, "jobgate: left out, since {}: {}\n", cause, Join(resources, ", "));
  }
}

void ClusterFlags::AddTo(CLI::App& command) {
  CLI::Option* live =
      command.add_flag("--cluster", live_, "Also check that each job can run in your cluster; writes nothing");
  kubeconfig_.AddTo(command);
  for (const char* flag : {"--kubeconfig", "--context"}) command.get_option(flag)->needs(live);
  command
      .add_option("--snapshot", snapshot_,
                  "As --cluster, from what `jobgate snapshot` or `kubectl get -o yaml` printed")
      ->type_name("PATH")
      ->check(RefuseEmptyPath)
      ->excludes(live);
}

std::shared_ptr<const ClusterSource> ClusterFlags::Open(const Catalog& catalog) const {
  if (live_) return std::make_shared<const ClusterSource>(kubeconfig_, catalog);
  return snapshot_.empty() ? nullptr : std::make_shared<const ClusterSource>(snapshot_, catalog);
}

}  // namespace jobgate
