#include <CLI/CLI.hpp>
#include <memory>

#include "base/text.h"
#include "cli/common/commands.h"
#include "cli/common/flags.h"
#include "cli/common/lint_flags.h"
#include "deploy/manifests.h"
#include "engine/controller_writes.h"

namespace jobgate {
namespace {

Json TypeAsJson(const ResourceType& type) {
  return {{"apiVersion", type.api_version()},
          {"kind", type.kind},
          {"plural", type.plural},
          {"namespaced", type.namespaced}};
}

Json ControllerAsJson(const ControllerInfo& controller) {
  return {{"name", controller.name}, {"users", controller.users}};
}

Json KindAsJson(const Kind& kind) {
  const KindInfo& info = kind.info();
  Json entry = TypeAsJson(info.type());
  if (!info.is_kubernetes_object) entry["apiVersion"] = "";
  entry["name"] = info.name();
  entry["selector"] = info.selector;
  entry["deviceSelector"] = info.device_selector;
  entry["selectedByNames"] = info.selected_by_names;
  entry["schema"] = info.schema;
  entry["job"] = info.is_job;
  entry["training"] = info.is_training;
  entry["aliases"] = info.aliases;
  entry["hasStatus"] = info.has_status;
  entry["scalePath"] = info.scale_path;
  entry["scaleNeedsPatch"] = kind.scale_mirror() != nullptr;
  entry["amendsStatusWrites"] = info.amends_status_writes;
  entry["controller"] = ControllerAsJson(info.controller);
  entry["podLabel"] = info.pod_label;
  entry["children"] = Json::array();
  for (const ChildInfo& child : info.children) {
    entry["children"].emplace_back(TypeAsJson(child.type))["limitsHold"] = child.limits_hold;
  }
  entry["lookups"] = Json::array();
  for (const ResourceType& type : info.lookups) entry["lookups"].push_back(TypeAsJson(type));
  return entry;
}

void PrintKinds(const Catalog& catalog, bool as_json) {
  if (as_json) {
    Json kinds = Json::array();
    for (const Kind* kind : catalog.kinds()) kinds.push_back(KindAsJson(*kind));
    Json controllers = Json::array();
    for (const ControllerInfo* known : KnownControllers(catalog)) controllers.push_back(ControllerAsJson(*known));
    return fmt::print("{}\n", DumpJson({{"kinds", kinds}, {"controllers", controllers}}, 2));
  }
  const auto print = [](std::string_view kind, std::string_view api_version, std::string_view controller) {
    fmt::print("{}\n", Trim(fmt::format("{:<23} {:<31} {}", kind, api_version, controller)));
  };
  print("KIND", "APIVERSION", "CONTROLLER");
  for (const Kind* kind : catalog.kinds()) {
    const KindInfo& info = kind->info();
    print(info.name(), info.is_kubernetes_object ? info.api_version() : "", info.controller.name);
  }
}

}  // namespace

void AddCatalogCommands(CLI::App& app) {
  const auto output = std::make_shared<std::string>("text");
  CLI::App& kinds = *app.add_subcommand("kinds", "List the kinds that jobgate judges");
  kinds.add_option("-o,--output", *output, "The output's format (default: text)")
      ->check(CLI::IsMember({"text", "json"}));
  const auto policy_path = std::make_shared<std::string>();
  const auto load = [policy_path] { return policy_path->empty() ? PolicySet() : LoadPolicies(*policy_path); };
  kinds.add_option("--policy", *policy_path, "Include the kinds that this policy file or folder declares")
      ->type_name("PATH");
  kinds.callback([output, load] { PrintKinds(Catalog(BuiltInCatalog(), load()), *output == "json"); });

  const auto part = std::make_shared<std::string>();
  CLI::App& manifests = *app.add_subcommand("manifests", "Print jobgate's webhook configurations, RBAC or CRDs");
  manifests.add_option("part", *part, "What to print (default: rbac and webhooks)")
      ->check(CLI::IsMember({"webhooks", "rbac", "crds"}));
  manifests.footer("Example:\n  jobgate manifests rbac | kubectl apply -f -");
  const auto settings = std::make_shared<Settings>();
  AddControllerUserFlag(manifests, *settings);
  manifests.add_option("--policy", *policy_path, "Include the rules and rights that this policy's kinds need")
      ->type_name("PATH");
  manifests.callback([part, given = settings, load] {
    const PolicySet policies = load();
    const Catalog catalog(BuiltInCatalog(), policies);
    Settings whole = *given;
    whole.policies = &policies;
    whole.catalog = &catalog;
    std::vector<std::string> texts;
    if (*part == "crds") texts.push_back(CrdManifests());
    if (part->empty() || *part == "rbac") texts.push_back(RbacManifests(catalog));
    if (part->empty() || *part == "webhooks") texts.push_back(WebhookManifests(whole));
    fmt::print("{}", Join(texts, "---\n"));
  });
}

}  // namespace jobgate
