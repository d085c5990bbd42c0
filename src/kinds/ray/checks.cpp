// Small checks that several of Ray's rules share.
#include <algorithm>

#include "document/yaml/reader.h"
#include "kinds/ray/ray.h"
#include "validate/checks.h"

namespace jobgate::ray {

void RequireRayVersion(const View& view, int64_t minor_needed, std::string_view feature, Findings& out) {
  const Field field = view.cluster["rayVersion"];
  const std::optional<Version> version = ParseVersion(field.text());
  if (version && version->IsAtLeast(2, minor_needed)) return;
  out.Error(field, fmt::format("{} needs Ray 2.{} or later, and rayVersion is {}", feature, minor_needed, Show(field)),
            "set rayVersion to the version in the image, as in \"2.56.0\"");
}

void RefuseBeside(const Field& field, std::string_view other, Findings& out) {
  if (!field) return;
  // A variable or a port is known by its name.
  const std::string name = field["name"].is_string() ? Show(field["name"]) : FieldName(field);
  out.Error(field, fmt::format("{} cannot be used with {}", name, other), "remove one of the two");
}

void CheckEmbeddedYaml(const Field& field, Findings& out) {
  constexpr size_t kLongestText = size_t{128} << 10;
  constexpr int kMostAliases = 8;
  const std::string_view text = field.text();
  // Reading these could take far more memory than the object does, so they are left to the operator.
  const bool may_expand = text.find('&') != std::string_view::npos && std::ranges::count(text, '*') > kMostAliases;
  if (text.size() > kLongestText || may_expand) return;
  const std::vector<SourceDocument> documents = ReadDocuments(text);
  if (documents.empty()) return;
  const SourceDocument& first = documents.front();
  if (first.error) {
    // The parser's own message could quote a secret.
    out.Error(field, fmt::format("{} is not valid YAML, at its line {}", FieldName(field), first.error->position.line),
              "correct the indentation, brackets and quotes there");
  } else if (!first.value->is_object() && !first.value->is_null()) {
    out.Error(field, fmt::format("{} holds YAML that is not a map", FieldName(field)),
              "write it as keys and values, in a block that starts with |");
  }
}

}  // namespace jobgate::ray
