#include "cli/job_source.h"

#include <CLI/CLI.hpp>

#include "controller/events.h"
#include "document/failure.h"
#include "document/file.h"
#include "document/reader.h"
#include "document/text.h"

namespace jobgate {
namespace {

std::string ReadJobsFromCluster(const JobSource& source, Inventory& inventory) {
  Client client(LoadKubeconfig(source.kubeconfig, source.context));
  std::string namespace_name = source.namespace_name.empty() ? client.config().namespace_name : source.namespace_name;
  if (source.all_namespaces) namespace_name.clear();
  for (const std::string& refusal : inventory.AddCluster(client, namespace_name)) {
    fmt::print(stderr, "jobgate: left out: {}\n", refusal);
  }
  // Events only sharpen a stuck job's cause, so a user who may not read them loses little.
  std::vector<Json> events;
  if (source.wants_events) ListWarnings(client, namespace_name, {}, events);
  for (const Json& event : events) inventory.AddEvent(event);
  return namespace_name;
}

// Throws Failure if a document does not parse.
std::vector<Json> ReadJobFile(const std::string& path) {
  const std::string text = DecodeText(ReadFile(path));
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
    for (const Json& document : ReadJobFile(path))
      inventory.Add(document, source.namespace_name.empty() ? "default" : source.namespace_name);
  }
  return source.all_namespaces ? "" : source.namespace_name;
}

}  // namespace jobgate
