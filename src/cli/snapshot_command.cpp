#include <CLI/CLI.hpp>
#include <memory>

#include "cli/cluster_source.h"
#include "diagnose/evidence_types.h"
#include "document/failure.h"
#include "document/text.h"
#include "document/yaml_writer.h"
#include "engine/stored_types.h"
#include "kinds/trainer/release.h"
#include "store/snapshot.h"
#include "validate/names.h"
#include "workload/versions.h"

namespace jobgate {
namespace {

struct SnapshotArguments {
  KubeconfigFlags kubeconfig;
  std::string namespace_name;
  bool all_namespaces = false;
  bool no_jobs = false;
  std::string output = "yaml";
};

void RunSnapshot(const SnapshotArguments& arguments) {
  const ClusterSource cluster(arguments.kubeconfig, BuiltInCatalog());
  std::string namespace_name = arguments.namespace_name.empty() ? cluster.namespace_name() : arguments.namespace_name;
  if (const auto fault = FindNameFault(namespace_name, NameFormat::kDnsLabel)) {
    throw Failure(fmt::format("the namespace {} {}; {}", Quote(namespace_name), fault->problem, fault->fix));
  }
  if (arguments.all_namespaces) namespace_name.clear();
  // Such a snapshot would say that everything is missing there.
  if (!namespace_name.empty() && cluster.context().Find({"namespaces", {}, namespace_name}).absent) {
    throw Failure(fmt::format("the namespace {} does not exist", Quote(namespace_name)));
  }
  Json snapshot = MakeSnapshot(cluster.context(),
                               arguments.no_jobs ? LookedUpTypes(BuiltInCatalog()) : DiagnosisTypes(BuiltInCatalog()),
                               namespace_name);
  // Only the names of their fields are kept, which tell the operator's release.
  for (const ResourceType& type : kTypesWithReleases) {
    const Lookup crd = cluster.context().Find({.resource = kCrdResource, .name = type.resource()});
    if (crd.object) snapshot["items"].push_back(*crd.object);
  }
  // Few clusters have every operator.
  cluster.ReportGaps(/*with_unserved=*/false);
  if (snapshot["complete"].empty()) throw Failure("you may read nothing that a snapshot holds");
  fmt::print("{}", arguments.output == "json" ? DumpJson(snapshot, 1) + "\n" : WriteYaml(snapshot));
}

}  // namespace

void AddSnapshotCommand(CLI::App& app) {
  const auto arguments = std::make_shared<SnapshotArguments>();
  CLI::App& command =
      *app.add_subcommand("snapshot", "Print a cluster's nodes, quotas, queues and jobs, for lint and why");
  arguments->kubeconfig.AddTo(command);
  CLI::Option* one =
      command.add_option("-n,--namespace", arguments->namespace_name, "Default: the context's namespace")
          ->type_name("NS");
  command.add_flag("-A,--all-namespaces", arguments->all_namespaces, "Read every namespace")->excludes(one);
  command.add_flag("--no-jobs", arguments->no_jobs, "Leave out jobs, pods and events, which only why reads");
  command.add_option("-o,--output", arguments->output, "Default: yaml")->check(CLI::IsMember({"yaml", "json"}));
  command.footer(
      "Examples:\n"
      "  jobgate snapshot -n speech --no-jobs > cluster.yaml\n"
      "  jobgate lint jobs/ -n speech --snapshot cluster.yaml\n\n"
      "A snapshot holds no Secret, no environment variable's value and no last-applied annotation.");
  command.callback([arguments] { RunSnapshot(*arguments); });
}

}  // namespace jobgate
