#pragma once

#include <memory>
#include <string>

#include "cli/commands.h"
#include "cluster/live_view.h"
#include "engine/catalog.h"
#include "store/gap_recorder.h"

namespace jobgate {

struct KubeconfigFlags {
  std::string path;
  std::string context;

  void AddTo(CLI::App& command);
};

// What a command knows of a cluster: by the user's own rights, or from a snapshot.
class ClusterSource {
 public:
  // Both throw Failure: if the cluster does not answer, or the snapshot is broken. A snapshot is a file or a folder.
  ClusterSource(const KubeconfigFlags& kubeconfig, const Catalog& catalog);
  ClusterSource(const std::string& snapshot_path, const Catalog& catalog);

  const Context& context() const { return *recorder_; }
  // That of the kubeconfig's context; empty for a snapshot.
  const std::string& namespace_name() const { return namespace_name_; }
  // Says on standard error which resources were needed and unknown, and why.
  void ReportGaps(bool with_unserved = true) const;

 private:
  std::unique_ptr<Client> client_;
  std::unique_ptr<LiveView> live_;
  Store snapshot_;
  std::unique_ptr<GapRecorder> recorder_;
  std::string namespace_name_;
};

// --cluster and --snapshot.
class ClusterFlags {
 public:
  void AddTo(CLI::App& command);
  // Null if neither was given.
  std::shared_ptr<const ClusterSource> Open(const Catalog& catalog) const;

 private:
  bool live_ = false;
  KubeconfigFlags kubeconfig_;
  std::string snapshot_;
};

}  // namespace jobgate
