#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "cli/common/commands.h"
#include "diagnose/inventory/cluster_policies.h"
#include "engine/catalog.h"
#include "kube/client/live_view.h"
#include "kube/store/gap_recorder.h"
#include "kube/store/snapshot.h"

namespace jobgate {

struct KubeconfigFlags {
  std::string path;
  std::string context;

  void AddTo(CLI::App& command);
};

struct SnapshotFile {
  std::string name;
  std::string text;
};

// What a command knows of a cluster: by the user's own rights, or from a snapshot.
class ClusterSource {
 public:
  // Both throw Failure: if the cluster does not answer, or the snapshot is broken.
  ClusterSource(const KubeconfigFlags& kubeconfig, const Catalog& catalog);
  ClusterSource(std::span<const SnapshotFile> files, std::vector<StoredType> types);

  // Returns `given` with the kinds of the cluster's JobKind objects, which lasts as long as this does. Call it before
  // all else.
  const Catalog& DeclareKinds(const Catalog& given);

  const Context& context() const { return *recorder_; }
  // This is context() for a search: what it does not find is not reported as a gap.
  const Context& unrecorded() const { return *view_; }
  // Returns null for a snapshot.
  LiveView* live_view() const { return live_.get(); }
  bool is_snapshot() const { return live_ == nullptr; }
  // Returns the namespace of the kubeconfig's context. It is empty for a snapshot.
  const std::string& namespace_name() const { return namespace_name_; }

  // Says whether a Snapshot claims that it has all of a resource, in its namespaces.
  bool Declares(const std::string& resource) const { return notes_.complete.contains(resource); }
  // Returns false for a namespace that a snapshot was not taken of.
  bool Covers(const std::string& namespace_name) const;
  // Throws Failure if the namespace is known not to exist, or is not covered. An empty name, for all, passes.
  void RequireNamespace(const std::string& namespace_name) const;
  // Throws Failure if the user was refused all that has been asked for.
  void RequireSomeRights() const;

  // Reads the Policies, and the NamespacePolicies of `namespaces`, where "" is all of them.
  ClusterPolicies ReadPolicies(const std::set<std::string>& namespaces, const Catalog& catalog);
  // Returns the whole CRD, or null if there is none or it is unknown.
  Json ReadCrd(const ResourceType& type);

  // Returns the resources that the user, or whoever took the snapshot, has been refused.
  std::set<std::string> Forbidden() const;
  // The resources that were needed, and that the user may not read or the snapshot lacks. One that is known in
  // `namespace_name` is "other namespaces' pods".
  std::set<std::string> Unread(const std::string& namespace_name) const;
  // Says on standard error which resources were needed and unknown, and why.
  void ReportGaps(bool with_unserved = true) const;
  // For --strict: throws Failure if a policy or a CRD that was asked for is missing from the verdicts.
  void RequireWholeVerdicts() const;

 private:
  void OpenLiveView(const Catalog& catalog);
  // Returns the resources that were needed and unknown, less those whose lack is ordinary.
  std::set<std::string> Gaps() const;

  std::unique_ptr<Client> client_;
  std::unique_ptr<const Catalog> catalog_;
  std::shared_ptr<LiveView> live_;
  std::shared_ptr<Context> view_;
  SnapshotNotes notes_;
  std::unique_ptr<GapRecorder> recorder_;
  std::string namespace_name_;
  bool crds_forbidden_ = false;
  std::set<std::string> unapplied_;  // The resources and policies that the verdicts lack.
};

// The flags --cluster and --snapshot.
class ClusterFlags {
 public:
  void AddTo(CLI::App& command);
  // Returns null if neither was given.
  std::shared_ptr<ClusterSource> Open(const Catalog& catalog) const;

 private:
  bool live_ = false;
  KubeconfigFlags kubeconfig_;
  std::string snapshot_;
};

// Says on standard error which of the cluster's policies give way to those of `files`.
void ReportReplacedPolicies(const PolicySet& files, const ClusterPolicies& objects);

}  // namespace jobgate
