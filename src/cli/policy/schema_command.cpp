#include <CLI/CLI.hpp>
#include <memory>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/commands.h"
#include "engine/catalog.h"

namespace jobgate {
namespace {

// Every version of the kind. Case counts only where two kinds differ in nothing else, as TFJob and TfJob do.
std::vector<const Kind*> KindsCalled(const Catalog& catalog, const std::string& name) {
  std::vector<const Kind*> exact;
  std::vector<const Kind*> loose;
  std::vector<std::string_view> known;
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    if (info.schema_file.empty()) continue;
    if (!Contains(known, info.name())) known.push_back(info.name());
    const std::string qualified = fmt::format("{}.{}", info.kind, info.group);
    if (name == info.name() || name == qualified) exact.push_back(kind);
    const std::string lower = Lower(name);
    const bool called = Contains({Lower(info.kind), Lower(qualified), info.plural, info.resource()}, lower) ||
                        Contains(info.aliases, lower);
    if (called && (loose.empty() || loose[0]->info().name() == info.name())) loose.push_back(kind);
  }
  if (exact.empty() && loose.empty()) {
    throw Failure(fmt::format("jobgate has no schema for {}; {}", Quote(name), SuggestOneOf(name, known)));
  }
  return exact.empty() ? loose : exact;
}

Json EditorSchema(const std::vector<const Kind*>& versions) {
  const KindInfo& first = versions[0]->info();
  Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                 {"title", first.kind},
                 {"type", "object"},
                 {"definitions", Json::object()}};
  for (const Kind* kind : versions) {
    const KindInfo& info = kind->info();
    Json part = kind->schema()->Export(info.schema_options, std::string(info.kind), schema["definitions"]);
    if (info.is_kubernetes_object) {
      schema["properties"]["apiVersion"]["enum"].push_back(info.api_version());
      schema["properties"]["kind"]["enum"] = Json::array({info.kind});
      schema["required"] = Json::array({"apiVersion", "kind"});
    }
    if (versions.size() > 1) {
      part = {{"if", {{"properties", {{"apiVersion", {{"const", info.api_version()}}}}}}}, {"then", std::move(part)}};
    }
    schema["allOf"].push_back(std::move(part));
  }
  return schema;
}

}  // namespace

void AddSchemaCommand(CLI::App& app, int& /*exit_code*/) {
  const auto name = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("schema", "Print a kind's JSON Schema, for editors");
  command.add_option("kind", *name, "Such as PyTorchJob, vcjob or SkyTask")->type_name("KIND")->required();
  command.footer(
      "Example:\n"
      "  jobgate schema PyTorchJob > pytorchjob.schema.json\n\n"
      "Then start a job's file with this line:\n"
      "  # yaml-language-server: $schema=pytorchjob.schema.json");
  command.callback([name] { fmt::print("{}\n", DumpJson(EditorSchema(KindsCalled(BuiltInCatalog(), *name)), 1)); });
}

}  // namespace jobgate
