#include "lint/crds.h"

#include "document/failure.h"
#include "document/reader.h"
#include "document/text.h"
#include "engine/catalog.h"
#include "lint/objects.h"
#include "validate/crd_validations.h"

namespace jobgate {
namespace {

// Returns how many of its versions are of a known kind.
int UseCrd(const Node& crd, LintOptions& options) {
  const std::string_view name = crd["spec"]["names"]["kind"].text();
  int known = 0;
  for (const Node version : crd["spec"]["versions"].items()) {
    const std::string api_version = fmt::format("{}/{}", crd["spec"]["group"].text(), version["name"].text());
    options.served.insert(fmt::format("{} {}", api_version, name));
    const Kind* kind = options.settings.catalog->Find(api_version, name);
    const Node schema = version["schema"]["openAPIV3Schema"];
    // A kind may answer to an older version too, whose schema must not replace its own.
    if (kind == nullptr || kind->info().api_version() != api_version) continue;
    ++known;
    const auto validations = std::make_shared<const CrdValidations>(schema.json());
    options.settings.validations[kind] = validations;
    for (const std::string& rule : validations->left_out()) {
      fmt::print(stderr, "jobgate: a rule of the CRD for {} is left out: {}\n", name, rule);
    }
    // A CRD that takes anything says less than the built-in schema does.
    if (schema["properties"]["spec"]["properties"])
      options.settings.schemas.insert_or_assign(kind, Schema::FromCrd(schema.json()));
  }
  if (known > 0) {
    options.settings.versions.crds[std::string(crd["metadata"]["name"].text())] =
        std::make_shared<const Json>(KeepCrdFieldNames(crd.json()));
  }
  return known;
}

}  // namespace

void UseCrds(const std::vector<std::string>& paths, LintOptions& options) {
  const Inputs inputs = FindInputs(paths);
  if (!inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));
  int known = 0;
  for (const Input& input : inputs.files) {
    const std::string text = input.Read();
    for (const Document& document : ReadDocuments(text)) {
      try {
        if (document.error) throw Failure(document.error->message);
        const Tree tree(document.value);
        ForEachObject(tree.root(), [&](const Node& object) {
          if (object["kind"].text() == "CustomResourceDefinition") known += UseCrd(object, options);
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
