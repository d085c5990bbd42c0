#include "cli/cluster/cluster_source.h"

#include <CLI/CLI.hpp>
#include <map>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/lint_flags.h"
#include "diagnose/evidence_types.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "engine/catalog.h"
#include "kube/store/autoscaler_status.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"
#include "kube/store/snapshot.h"
#include "kube/versions.h"
#include "lint/input/inputs.h"

namespace jobgate {
namespace {

std::vector<StoredType> WithPolicyTypes(std::vector<StoredType> types) {
  std::ranges::copy(PolicyTypes(), std::back_inserter(types));
  types.push_back(JobKindType());
  return types;
}

// Of jobs, their children and policies, a cluster that does not serve a resource has none. Rules tell from the other
// resources whether a program such as a queue system is installed, so those stay unknown.
std::vector<StoredType> EmptyIfNotServed(const Catalog& catalog) {
  std::vector<StoredType> types = WithPolicyTypes(JobTypes(catalog));
  std::ranges::copy(FamilyTypes(catalog), std::back_inserter(types));
  return types;
}

std::vector<SnapshotFile> ReadSnapshotFiles(const std::string& path) {
  const Inputs inputs = FindInputs({path});
  if (!inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));
  if (inputs.files.empty()) throw Failure(fmt::format("there is no YAML or JSON file in the snapshot {}", Quote(path)));
  std::vector<SnapshotFile> files;
  for (const Input& file : inputs.files) files.push_back({file.name(), file.Read()});
  return files;
}

}  // namespace

void KubeconfigFlags::AddTo(CLI::App& command) {
  command.add_option("--kubeconfig", path, "The kubeconfig to use (default: $KUBECONFIG, or else ~/.kube/config)")
      ->type_name("FILE");
  command.add_option("--context", context, "The kubeconfig's context to use (default: its current one)")
      ->type_name("NAME");
}

ClusterSource::ClusterSource(const KubeconfigFlags& kubeconfig, const Catalog& catalog)
    : client_(std::make_unique<Client>(LoadKubeconfig(kubeconfig.path, kubeconfig.context))),
      namespace_name_(client_->config().namespace_name) {
  OpenLiveView(catalog);
  // Every user who is signed in may read this, so one clear error takes the place of one for each file.
  if (const Response response = client_->Get("/api"); !response.ok()) {
    throw Failure("cannot read the cluster: " + response.Brief());
  }
}

ClusterSource::ClusterSource(std::span<const SnapshotFile> files, std::vector<StoredType> types) {
  auto store = std::make_unique<Store>();
  types = WithPolicyTypes(std::move(types));
  for (const SnapshotFile& file : files) ReadSnapshot(file.text, file.name, types, *store, &notes_);
  view_ = std::move(store);
  recorder_ = std::make_unique<GapRecorder>(*view_);
}

void ClusterSource::OpenLiveView(const Catalog& catalog) {
  live_ = std::make_shared<LiveView>(*client_, WithPolicyTypes(DiagnosisTypesWithNames(catalog)),
                                     EmptyIfNotServed(catalog));
  view_ = live_;
  recorder_ = std::make_unique<GapRecorder>(*view_);
}

const Catalog& ClusterSource::DeclareKinds(const Catalog& given) {
  const std::string resource = JobKindType().resource();
  const Listing listing = view_->List(resource, {});
  if (Forbidden().contains(resource)) {
    context().List(resource, {});
    unapplied_.insert(resource);
  }
  std::vector<std::string> not_understood;
  PolicySet declared;
  if (!listing.objects.empty())
    declared.declared_kinds = ReadClusterKinds(listing.objects, given.vocabulary(), not_understood);
  for (const std::string& name : not_understood) {
    fmt::print(stderr, "jobgate: left out, since it is broken or for a later release of jobgate: the JobKind {}\n",
               Printable(name));
    unapplied_.insert("the JobKind " + name);
  }
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): every catalogue outlives the command.
  if (declared.declared_kinds.empty()) return given;
  catalog_ = std::make_unique<const Catalog>(given, declared);
  if (live_) OpenLiveView(*catalog_);
  return *catalog_;
}

bool ClusterSource::Covers(const std::string& namespace_name) const {
  return notes_.namespaces.empty() || notes_.namespaces.contains("") || notes_.namespaces.contains(namespace_name);
}

void ClusterSource::RequireNamespace(const std::string& namespace_name) const {
  if (namespace_name.empty()) return;
  if (!Covers(namespace_name)) {
    throw Failure(fmt::format("the snapshot is of {}, and not of the namespace {}",
                              Printable(Join({notes_.namespaces.begin(), notes_.namespaces.end()}, ", ")),
                              Quote(namespace_name)));
  }
  if (view_->Find({kNamespaces, {}, namespace_name}).absent)
    throw Failure(fmt::format("the namespace {} does not exist", Quote(namespace_name)));
}

void ClusterSource::RequireSomeRights() const {
  if (live_ && !live_->HasReadAny() && !live_->Forbidden().empty())
    throw Failure("you may read nothing in the cluster that jobgate needs");
}

ClusterPolicies ClusterSource::ReadPolicies(const std::set<std::string>& namespaces, const Catalog& catalog) {
  std::vector<std::shared_ptr<const StoredObject>> objects;
  const auto list = [&](const StoredType& type, const std::string& namespace_name) {
    const Listing listing = view_->List(type.resource(), namespace_name);
    std::ranges::copy(listing.objects, std::back_inserter(objects));
    // All of a snapshot is only its own namespaces.
    if (listing.complete || (namespace_name.empty() && Declares(type.resource()))) return true;
    context().List(type.resource(), namespace_name);
    return false;
  };
  const StoredType& of_cluster = PolicyTypes()[0];
  const StoredType& of_namespace = PolicyTypes()[1];
  const bool has_policies = list(of_cluster, "");
  for (const std::string& name : namespaces) {
    // A snapshot that was written by hand, or before they held policies, never claimed to have them.
    if (!list(of_namespace, name) && has_policies) unapplied_.insert(of_namespace.resource());
  }
  for (const StoredType& type : PolicyTypes()) {
    if (Forbidden().contains(type.resource())) unapplied_.insert(type.resource());
  }
  ClusterPolicies policies = CompileClusterPolicies(objects, catalog.vocabulary());
  for (const std::string& name : policies.not_understood) {
    fmt::print(stderr, "jobgate: left out, since it is broken or for a later release of jobgate: the policy {}\n",
               Printable(name));
    unapplied_.insert("the policy " + name);
  }
  return policies;
}

Json ClusterSource::ReadCrd(const ResourceType& type) {
  if (StoredType{type}.built_in()) return nullptr;
  if (live_) {
    Response response = client_->Get(ResourceOf(kCrdType).Url({}, type.resource()));
    if (response.ok()) return std::move(response.body);
    if (response.status != 403 && response.status != 404)
      throw Failure(fmt::format("cannot read the CRD {}: {}", type.resource(), response.Brief()));
    if (response.status == 404 || !MayBeServed(*client_, {type})) return nullptr;
  } else if (const auto found = notes_.crds.find(type.resource()); found != notes_.crds.end()) {
    return CrdOfSnapshot(found->second);
  } else if (!notes_.forbidden.contains(std::string(kCrdResource))) {
    return nullptr;
  }
  crds_forbidden_ = true;
  unapplied_.emplace(kCrdResource);
  return nullptr;
}

std::set<std::string> ClusterSource::Forbidden() const {
  std::set<std::string> forbidden = live_ ? live_->Forbidden() : notes_.forbidden;
  if (crds_forbidden_) forbidden.emplace(kCrdResource);
  return forbidden;
}

void ClusterSource::RequireWholeVerdicts() const {
  if (unapplied_.empty()) return;
  throw Failure(fmt::format("--strict needs all of the cluster's policies and CRDs, and these were left out: {}",
                            Join({unapplied_.begin(), unapplied_.end()}, ", ")));
}

std::set<std::string> ClusterSource::Gaps() const {
  std::set<std::string> gaps = recorder_->gaps();
  gaps.erase(std::string(kForbiddenResources));
  gaps.erase(std::string(kAutoscalerStatusKey.resource));
  // Without these, the versions are the documented defaults.
  gaps.erase(std::string(kVersionKey.resource));
  gaps.erase(std::string(kCrdResource));
  if (crds_forbidden_) gaps.emplace(kCrdResource);
  // Few clusters have any of these, and a rule that needs a class says so itself.
  for (const std::string_view resource : {kDeviceClasses, kDeviceTaintRules, kComputeDomains})
    gaps.erase(std::string(resource));
  if (const std::string pools(kNodePools); !Forbidden().contains(pools)) gaps.erase(pools);
  return gaps;
}

std::set<std::string> ClusterSource::Unread(const std::string& namespace_name) const {
  const std::set<std::string> forbidden = Forbidden();
  std::set<std::string> unread;
  for (const std::string& resource : Gaps()) {
    // Most clusters lack most operators, and so do their snapshots.
    if (!forbidden.contains(resource) &&
        (live_ || resource.find('.') != std::string::npos || Contains({kSecrets, kConfigMaps}, resource)))
      continue;
    const bool lacks_only_others =
        live_ ? !namespace_name.empty() && live_->HasListed(resource, namespace_name) : Declares(resource);
    unread.insert(lacks_only_others ? "other namespaces' " + resource : resource);
  }
  return unread;
}

void ClusterSource::ReportGaps(bool with_unserved) const {
  const std::set<std::string> forbidden = Forbidden();
  const std::set<std::string> not_served = live_ ? live_->NotServed() : std::set<std::string>();
  std::map<std::string_view, std::vector<std::string>> by_cause;
  for (const std::string& resource : Gaps()) {
    const bool lacks_only_others = resource == kPodType.plural && Declares(resource);
    if (!live_) by_cause["the snapshot lacks them"].push_back(lacks_only_others ? "other namespaces' pods" : resource);
    if (live_ && forbidden.contains(resource)) by_cause["you may not read them"].push_back(resource);
    if (with_unserved && not_served.contains(resource)) by_cause["the cluster does not serve them"].push_back(resource);
  }
  for (const auto& [cause, resources] : by_cause) {
    fmt::print(stderr, "jobgate: left out, since {}: {}\n", cause, Join(resources, ", "));
  }
}

void ClusterFlags::AddTo(CLI::App& command) {
  CLI::Option* live = command.add_flag(
      "--cluster", live_, "Also judge each job by your cluster's policies, CRDs, nodes and quotas; writes nothing");
  kubeconfig_.AddTo(command);
  for (const char* flag : {"--kubeconfig", "--context"}) command.get_option(flag)->needs(live);
  command
      .add_option("--snapshot", snapshot_,
                  "Like --cluster, but read the output of `jobgate snapshot` or `kubectl get -o yaml`")
      ->type_name("PATH")
      ->check(RefuseEmptyPath)
      ->excludes(live);
}

std::shared_ptr<ClusterSource> ClusterFlags::Open(const Catalog& catalog) const {
  if (live_) return std::make_shared<ClusterSource>(kubeconfig_, catalog);
  if (snapshot_.empty()) return nullptr;
  std::vector<StoredType> types = LookedUpTypes(catalog);
  std::ranges::copy(NamedOnlyTypes(), std::back_inserter(types));
  if (FindType(types, "v1", kPodType.kind) == nullptr) types.push_back({kPodType});
  return std::make_shared<ClusterSource>(ReadSnapshotFiles(snapshot_), std::move(types));
}

void ReportReplacedPolicies(const PolicySet& files, const ClusterPolicies& objects) {
  for (const Policy* policy : files.All()) {
    if (std::ranges::none_of(objects.in_force, [policy](const auto& object) { return object->name == policy->name; }))
      continue;
    fmt::print(stderr, "jobgate: the given policy {} takes the place of the cluster's\n", Printable(policy->name));
  }
}

}  // namespace jobgate
