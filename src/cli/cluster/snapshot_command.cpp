#include <CLI/CLI.hpp>
#include <memory>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "cli/cluster/cluster_source.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "document/yaml/writer.h"
#include "kube/names.h"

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
  ClusterSource cluster(arguments.kubeconfig, BuiltInCatalog());
  const Catalog& catalog = cluster.DeclareKinds(BuiltInCatalog());
  std::string namespace_name = arguments.namespace_name.empty() ? cluster.namespace_name() : arguments.namespace_name;
  if (const auto fault = FindNameFault(namespace_name, NameFormat::kDnsLabel)) {
    throw Failure(fmt::format("the namespace {} {}; {}", Quote(namespace_name), fault->problem, fault->fix));
  }
  if (arguments.all_namespaces) namespace_name.clear();
  // Such a snapshot would say that everything is missing there.
  cluster.RequireNamespace(namespace_name);
  Json snapshot =
      TakeSnapshot(cluster.context(), catalog, {.namespace_name = namespace_name, .with_jobs = !arguments.no_jobs});
  // One with no jobs is kept in repositories, and should change only when its cluster does.
  if (!arguments.no_jobs) snapshot["takenAt"] = FormatTime(CurrentTime());
  std::set<std::string> resources;
  for (const Kind* kind : catalog.kinds()) {
    if (!kind->info().is_kubernetes_object || !resources.insert(kind->info().resource()).second) continue;
    if (const Json crd = cluster.ReadCrd(kind->info().type()); !crd.is_null())
      snapshot["items"].push_back(CrdForSnapshot(crd));
  }
  if (const std::set<std::string> forbidden = cluster.Forbidden(); !forbidden.empty())
    snapshot["forbidden"] = forbidden;
  // Few clusters have every operator.
  cluster.ReportGaps(/*with_unserved=*/false);
  cluster.RequireSomeRights();
  fmt::print("{}", arguments.output == "json" ? DumpJson(snapshot, 1) + "\n" : WriteYaml(snapshot));
}

}  // namespace

void AddSnapshotCommand(CLI::App& app) {
  const auto arguments = std::make_shared<SnapshotArguments>();
  CLI::App& command =
      *app.add_subcommand("snapshot", "Print what lint and why read of a cluster, for use without access to it");
  arguments->kubeconfig.AddTo(command);
  CLI::Option* one =
      command.add_option("-n,--namespace", arguments->namespace_name, "The namespace to read (default: the context's)")
          ->type_name("NS");
  command.add_flag("-A,--all-namespaces", arguments->all_namespaces, "Read every namespace")->excludes(one);
  command.add_flag("--no-jobs", arguments->no_jobs, "Leave out jobs, pods and events, which only why reads");
  command.add_option("-o,--output", arguments->output, "The output's format (default: yaml)")
      ->check(CLI::IsMember({"yaml", "json"}));
  command.footer(
      "Examples:\n"
      "  jobgate snapshot -n speech --no-jobs > cluster.yaml\n"
      "  jobgate lint jobs/ -n speech --snapshot cluster.yaml\n\n"
      "A snapshot holds only listed fields: no Secret, command, argument, variable's value or termination message.");
  command.callback([arguments] { RunSnapshot(*arguments); });
}

}  // namespace jobgate
