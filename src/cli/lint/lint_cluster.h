#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/cluster/cluster_source.h"
#include "lint/linter.h"

namespace jobgate {

// The part of a lint run that --cluster or --snapshot adds.
class LintCluster {
 public:
  explicit LintCluster(std::shared_ptr<ClusterSource> source) : source_(std::move(source)) {}

  // Gives `options` the cluster, and its policies and CRDs for the jobs of `inputs`. They then point into this object.
  // `namespace_given` says that the user has named options.namespace_name.
  void Join(const Inputs& inputs, bool namespace_given, LintOptions& options);

  // After the run: says what was left out. Adds to `troubles` what was asked for and could not be done.
  void Finish(bool strict, std::vector<std::string>& troubles) const;

 private:
  std::shared_ptr<ClusterSource> source_;
  PolicySet policies_;
  std::vector<std::string> required_namespaces_;
};

}  // namespace jobgate
