#include "cli/job_source.h"

#include <CLI/CLI.hpp>
#include <memory>
#include <set>

#include "cluster/live_view.h"
#include "diagnose/evidence_types.h"
#include "document/failure.h"
#include "document/file.h"
#include "document/reader.h"
#include "document/text.h"
#include "store/snapshot.h"

namespace jobgate {
namespace {

// A cluster, of which each resource is listed at most once: in every namespace, if that is what was asked for.
class ListedCluster : public Context {
 public:
  ListedCluster(ClusterConfig config, bool all_namespaces)
      : client_(std::move(config)),
        view_(client_, DiagnosisTypesWithNames(BuiltInCatalog())),
        all_namespaces_(all_namespaces) {}

  Client& client() { return client_; }

  Lookup Find(const ObjectKey& key) const override { return view_.Find(key); }
  Listing List(std::string_view resource, std::string_view namespace_name) const override {
    if (all_namespaces_ && listed_.emplace(resource).second) view_.List(resource, {});
    Listing listing = view_.List(resource, namespace_name);
    // Where Kueue is not installed, a job has no Workload.
    if (resource == kKueueWorkloads && view_.NotServed().contains(std::string(resource))) listing.complete = true;
    return listing;
  }
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override {
    return view_.DigestOf(resource, make);
  }
  bool has_cluster() const override { return true; }
  Time Now() const override { return CurrentTime(); }

 private:
  Client client_;
  LiveView view_;
  bool all_namespaces_;
  mutable std::set<std::string> listed_;
};

std::string ReadJobsFromCluster(const JobSource& source, Inventory& inventory) {
  const auto cluster =
      std::make_shared<ListedCluster>(LoadKubeconfig(source.kubeconfig, source.context), source.all_namespaces);
  Client& client = cluster->client();
  std::string namespace_name = source.namespace_name.empty() ? client.config().namespace_name : source.namespace_name;
  if (source.all_namespaces) namespace_name.clear();
  if (const std::vector<std::string> forbidden = inventory.AddCluster(client, namespace_name); !forbidden.empty()) {
    fmt::print(stderr, "jobgate: left out, since you are forbidden to list them: {}\n", Join(forbidden, ", "));
  }
  inventory.SetSurroundings(cluster);
  return namespace_name;
}

// Throws Failure if a document does not parse.
std::vector<Json> ReadJobFile(const std::string& path, const std::string& text) {
  std::vector<Json> values;
  for (Document& document : ReadDocuments(text)) {
    if (const auto& error = document.error) {
      throw Failure(fmt::format("{}:{}: {}", Printable(path), error->position.line, error->message));
    }
    values.push_back(std::move(document.value));
  }
  return values;
}

}  // namespace

void AddJobSourceOptions(CLI::App& command, JobSource& source) {
  CLI::Option* files =
      command.add_option("FILE", source.files, "Saved objects or lists to read in place of a cluster; - is stdin");
  command.add_option("--kubeconfig", source.kubeconfig, "Default: $KUBECONFIG, or else ~/.kube/config")
      ->type_name("FILE")
      ->excludes(files);
  command.add_option("--context", source.context, "Default: the kubeconfig's current context")
      ->type_name("NAME")
      ->excludes(files);
  command.add_option("-n,--namespace", source.namespace_name, "Default: the context's namespace; for files, all")
      ->type_name("NS");
  command.add_flag("-A,--all-namespaces", source.all_namespaces, "Read every namespace");
}

std::string ReadJobSource(const JobSource& source, Inventory& inventory) {
  if (source.files.empty()) return ReadJobsFromCluster(source, inventory);
  for (const std::string& path : source.files) {
    const std::string text = DecodeText(ReadFile(path));
    const std::vector<Json> documents = ReadJobFile(path, text);
    for (const Json& document : documents) {
      inventory.Add(document, source.namespace_name.empty() ? "default" : source.namespace_name);
    }
    // Only a Snapshot says what its cluster lacks.
    if (source.files.size() == 1 && documents.size() == 1 && Tree(documents[0]).root()["kind"].text() == "Snapshot") {
      const auto snapshot = std::make_shared<Store>();
      ReadSnapshot(text, path, DiagnosisTypes(BuiltInCatalog()), *snapshot);
      inventory.SetSurroundings(snapshot);
    }
  }
  return source.all_namespaces ? "" : source.namespace_name;
}

}  // namespace jobgate
