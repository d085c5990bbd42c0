#include "lint/linter.h"

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "engine/catalog.h"
#include "lint/input/objects.h"
#include "validate/schema/crd_validations.h"

namespace jobgate {
namespace {

// The API server checks a CRD's schema after the operator's mutator has run, and LeaderWorkerSet's fills this in.
Json WithoutMutatedRequirements(const Kind& kind, Json schema) {
  const Json::json_pointer network("/properties/spec/properties/networkConfig");
  if (kind.info().kind == "LeaderWorkerSet" && schema.contains(network / "required")) schema[network].erase("required");
  return schema;
}

void NoteServedVersions(const Field& crd, std::set<std::string>& served) {
  for (const Field version : crd["spec"]["versions"].items()) {
    served.insert(fmt::format("{}/{} {}", crd["spec"]["group"].text(), version["name"].text(),
                              crd["spec"]["names"]["kind"].text()));
  }
}

}  // namespace

int UseCrd(const Field& crd, Settings& settings, bool is_given) {
  const std::string_view name = crd["spec"]["names"]["kind"].text();
  int known = 0;
  for (const Field version : crd["spec"]["versions"].items()) {
    const std::string api_version = fmt::format("{}/{}", crd["spec"]["group"].text(), version["name"].text());
    const Kind* kind = settings.catalog->Find(api_version, name);
    const Field schema = version["schema"]["openAPIV3Schema"];
    // A kind may answer to an older version too, whose schema must not replace its own.
    if (kind == nullptr || kind->info().api_version() != api_version) continue;
    ++known;
    const auto validations = std::make_shared<const CrdValidations>(schema.ToJson());
    settings.validations[kind] = validations;
    for (const std::string& rule : validations->left_out()) {
      fmt::print(stderr, "jobgate: a rule of the CRD for {} is left out: {}\n", name, rule);
    }
    const Field spec = schema["properties"]["spec"];
    if (is_given || (spec["properties"] && !spec["x-kubernetes-preserve-unknown-fields"].is_true()))
      settings.schemas.insert_or_assign(kind, Schema::FromCrd(WithoutMutatedRequirements(*kind, schema.ToJson())));
  }
  if (known > 0) {
    settings.versions.crds[std::string(crd["metadata"]["name"].text())] = KeepCrdFieldNames(crd.cell());
  }
  return known;
}

void UseCrds(const std::vector<std::string>& paths, LintOptions& options) {
  const Inputs inputs = FindInputs(paths);
  if (!inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));
  int known = 0;
  for (const Input& input : inputs.files) {
    const std::string text = input.Read();
    for (const SourceDocument& document : ReadDocuments(text)) {
      try {
        if (document.error) throw Failure(document.error->message);
        const Tree tree(document.value);
        ForEachObject(tree.root(), [&](const Field& object) {
          if (object["kind"].text() != kCrdType.kind) return;
          NoteServedVersions(object, options.served);
          known += UseCrd(object, options.settings, /*is_given=*/true);
        });
      } catch (const Failure& failure) {
        throw Failure(fmt::format("{}:{}: {}", Printable(input.name()),
                                  document.error ? document.error->position.line : document.line, failure.what()));
      }
    }
  }
  if (known == 0) throw Failure("--crd holds no CustomResourceDefinition of a kind and version that jobgate knows");
}

}  // namespace jobgate
