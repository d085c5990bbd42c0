#include "cli/cluster/job_source.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <set>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "diagnose/evidence_types.h"
#include "document/yaml/reader.h"
#include "engine/catalog.h"

namespace jobgate {
namespace {

JobsRead ReadJobsFromCluster(const JobSource& source, Inventory& inventory) {
  JobsRead read{.cluster = std::make_shared<ClusterSource>(source.kubeconfig, inventory.catalog())};
  if (source.with_declared_kinds) inventory.SetCatalog(read.cluster->DeclareKinds(inventory.catalog()));
  if (!source.all_namespaces)
    read.namespace_name = source.namespace_name.empty() ? read.cluster->namespace_name() : source.namespace_name;
  read.cluster->RequireNamespace(read.namespace_name);
  LiveView& view = *read.cluster->live_view();
  view.ExpectAllJobsOf(read.namespace_name);
  read.unlisted = inventory.AddCluster(view, read.namespace_name, source.with_evidence);
  inventory.SetSurroundings({read.cluster, &read.cluster->context()});
  return read;
}

bool SaysWhichJobsExist(const Inventory& inventory, const ClusterSource& snapshot) {
  return std::ranges::any_of(JobTypes(inventory.catalog()), [&](const StoredType& type) {
    return inventory.SizeOf(type.resource()).objects > 0 || snapshot.Declares(type.resource());
  });
}

// The kinds of job that a Snapshot's taker could not list, or did not know of.
std::vector<std::string> UnlistedInSnapshot(const ClusterSource& snapshot, const Catalog& catalog) {
  std::set<std::string> unlisted;
  for (const StoredType& type : JobTypes(catalog)) {
    const bool is_declared = BuiltInCatalog().Find(type.api_version(), type.kind) == nullptr;
    if ((is_declared && !snapshot.Declares(type.resource())) || snapshot.Forbidden().contains(type.resource()))
      unlisted.insert(type.resource());
  }
  return {unlisted.begin(), unlisted.end()};
}

// The inventory has the snapshot's jobs already.
void UseSnapshotAsCluster(JobsRead& read, Inventory& inventory) {
  inventory.SetSurroundings({read.cluster, &read.cluster->context()});
  inventory.SetNow(read.cluster->context().Now());
  read.cluster->RequireNamespace(read.namespace_name);
  if (!SaysWhichJobsExist(inventory, *read.cluster))
    throw Failure("the snapshot says nothing of jobs; take one without --no-jobs");
  read.unlisted = UnlistedInSnapshot(*read.cluster, inventory.catalog());
}

JobsRead ReadJobsFromSnapshot(const std::string& path, const JobSource& source, Inventory& inventory) {
  const SnapshotFile file{path, DecodeText(ReadFile(path))};
  JobsRead read{.namespace_name = source.all_namespaces ? "" : source.namespace_name,
                .cluster = std::make_shared<ClusterSource>(std::span(&file, 1), DiagnosisTypes(inventory.catalog()))};
  inventory.AddSnapshot(read.cluster->unrecorded());
  UseSnapshotAsCluster(read, inventory);
  return read;
}

// Throws Failure if a document does not parse.
std::vector<Json> ReadJobFile(const std::string& path, const std::string& text) {
  std::vector<Json> values;
  for (SourceDocument& document : ReadDocuments(text)) {
    if (const auto& error = document.error) {
      throw Failure(fmt::format("{}:{}: {}", Printable(path), error->position.line, error->message));
    }
    values.push_back(document.value->ToJson());
  }
  return values;
}

}  // namespace

void AddJobSourceOptions(CLI::App& command, JobSource& source) {
  CLI::Option* files = command.add_option("FILE", source.files,
                                          "Saved objects or lists to read in place of a cluster; - is standard input");
  source.kubeconfig.AddTo(command);
  for (const char* flag : {"--kubeconfig", "--context"}) command.get_option(flag)->excludes(files);
  command
      .add_option("-n,--namespace", source.namespace_name,
                  "The namespace to read (default: the context's; for files, all)")
      ->type_name("NS");
  command.add_flag("-A,--all-namespaces", source.all_namespaces, "Read every namespace");
}

JobsRead ReadJobs(const JobSource& source, Inventory& inventory) {
  if (source.snapshot) return ReadJobsFromSnapshot(*source.snapshot, source, inventory);
  if (source.files.empty()) return ReadJobsFromCluster(source, inventory);
  std::vector<SnapshotFile> snapshots;
  std::vector<Json> documents;
  for (const std::string& path : source.files) {
    std::string text = DecodeText(ReadFile(path));
    std::vector<Json> of_file = ReadJobFile(path, text);
    // The command before the pipe has failed.
    if (of_file.empty() && path == "-") throw Failure("standard input is empty");
    const auto is_snapshot = [](const Json& document) { return Tree(document).root()["kind"].text() == "Snapshot"; };
    if (std::ranges::any_of(of_file, is_snapshot)) snapshots.push_back({path, std::move(text)});
    std::ranges::move(of_file, std::back_inserter(documents));
  }
  JobsRead read{.namespace_name = source.all_namespaces ? "" : source.namespace_name};
  if (!snapshots.empty()) {
    read.cluster = std::make_shared<ClusterSource>(snapshots, DiagnosisTypes(inventory.catalog()));
    if (source.with_declared_kinds) inventory.SetCatalog(read.cluster->DeclareKinds(inventory.catalog()));
  }
  for (const Json& document : documents)
    inventory.Add(document, source.namespace_name.empty() ? "default" : source.namespace_name);
  // Only a Snapshot says what its cluster lacks, and other files may hold that.
  if (snapshots.empty() || documents.size() > 1) return read;
  UseSnapshotAsCluster(read, inventory);
  return read;
}

JobsRead ReadJobsAndWarn(const JobSource& source, Inventory& inventory) {
  JobsRead read = ReadJobs(source, inventory);
  if (!read.unlisted.empty()) {
    fmt::print(stderr, "jobgate: left out, since {}: {}\n",
               read.cluster->is_snapshot() ? "the snapshot lacks them" : "you are forbidden to list them",
               Join(read.unlisted, ", "));
  }
  return read;
}

}  // namespace jobgate
