#include "validate/schema/crd_validations.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "cel/collections.h"
#include "document/edits.h"

namespace jobgate {
namespace {

// This is the API server's own bound for one object.
constexpr int64_t kMaxObjectCost = 10 * cel::kMaxExpressionCost;

// Returns how a rule spells a property whose name is not one in CEL.
std::string EscapedName(std::string_view name) {
  if (Contains(
          {"true", "false",  "null", "in",   "as",      "break",     "const",  "continue", "else", "for",  "function",
           "if",   "import", "let",  "loop", "package", "namespace", "return", "var",      "void", "while"},
          name)) {
    return fmt::format("__{}__", name);
  }
  std::string escaped;
  for (size_t i = 0; i < name.size(); ++i) {
    const std::string_view c = name.substr(i, 1);
    const bool underscores = name.substr(i, 2) == "__";
    escaped += underscores ? "__underscores__"
               : c == "."  ? "__dot__"
               : c == "-"  ? "__dash__"
               : c == "/"  ? "__slash__"
                           : c;
    i += underscores ? 1 : 0;
  }
  return escaped;
}

cel::Types TypesInRules(const Field& schema) {
  const std::string_view type = schema["type"].text();
  const std::string_view format = type == "string" ? schema["format"].text() : "";
  if (type == "number") return Only(cel::Type::kDouble);
  if (format == "date" || format == "date-time") return Only(cel::Type::kTimestamp);
  if (format == "duration") return Only(cel::Type::kDuration);
  return format == "byte" ? Only(cel::Type::kBytes) : cel::kAnyType;
}

// A fieldPath is like ".trainer.env" or ".labels['a.b']".
Field FollowFieldPath(Field field, std::string_view path) {
  while (path.size() > 1) {
    const bool quoted = path.starts_with("['");
    path.remove_prefix(quoted ? 2 : 1);
    const size_t end = std::min(quoted ? path.find("']") : path.find_first_of(".["), path.size());
    field = field[path.substr(0, end)];
    path.remove_prefix(std::min(end + (quoted ? 2 : 0), path.size()));
  }
  return field;
}

}  // namespace

CrdValidations::CrdValidations(const Json& open_api_schema) : schema_(MakeDocument(open_api_schema)) {
  const Tree tree(schema_);
  Read(tree.root());
  // The API server drops a status that is sent with the object.
  std::erase_if(places_.front().properties, [](const auto& property) { return property.first == "status"; });
}

const CrdValidations::Place& CrdValidations::Read(const Field& schema) {
  Place& place = places_.emplace_back();
  place.shape.types = TypesInRules(schema);
  place.shape.unordered = Contains({"set", "map"}, schema["x-kubernetes-list-type"].text());
  for (const auto [name, property] : schema["properties"].members()) {
    const Place& child = Read(property);
    const Cell* fallback = property["default"] ? &property["default"].cell() : nullptr;
    place.shape.fields.push_back({std::string(name), &child.shape, "", fallback});
    if (std::string escaped = EscapedName(name); escaped != name) {
      place.shape.fields.push_back({std::move(escaped), &child.shape, std::string(name), fallback});
    }
    if (child.has_rules()) place.properties.emplace_back(name, &child);
  }
  if (const Field element = schema[schema["items"] ? "items" : "additionalProperties"]; element.is_object()) {
    const Place& child = Read(element);
    place.shape.element = &child.shape;
    if (child.has_rules()) place.element = &child;
  }
  for (const Field entry : schema["x-kubernetes-validations"].items()) ReadValidation(entry, place);
  return place;
}

void CrdValidations::ReadValidation(const Field& entry, Place& place) {
  constexpr size_t kOldSelf = 1;
  const std::array<cel::Variable, 2> variables = {{{"self", &place.shape}, {"oldSelf"}}};
  try {
    Validation validation{.rule = cel::Expression(entry["rule"].text(), variables),
                          .message = std::string(Trim(entry["message"].text())),
                          .field_path = std::string(entry["fieldPath"].text())};
    // A rule that reads oldSelf is about updates.
    if (validation.rule.Reads(kOldSelf) && !entry["optionalOldSelf"].is_true()) return;
    if (entry["messageExpression"]) validation.message_expression.emplace(entry["messageExpression"].text(), variables);
    place.validations.push_back(std::move(validation));
  } catch (const Failure& failure) {
    left_out_.push_back(fmt::format("{}: {}", Show(entry["rule"]), failure.what()));
  }
}

void CrdValidations::Check(const Field& root, Findings& out) const {
  int64_t budget = kMaxObjectCost;
  const Field metadata = root["metadata"];
  if (metadata["name"] || !metadata["generateName"].is_string()) {
    return CheckPlace(places_.front(), root, root.cell(), budget, out);
  }
  // The API server has made up a name by then.
  Edits named(root.cell());
  named.Set({"metadata", "name"}, fmt::format("{}xxxxx", metadata["generateName"].text().substr(0, 58)));
  CheckPlace(places_.front(), root, *named.result(), budget, out);
}

void CrdValidations::CheckPlace(const Place& place, const Field& field, const Cell& value, int64_t& budget,
                                Findings& out) const {
  if (!field) return;
  for (const Validation& validation : place.validations) {
    if (budget <= 0 || out.Broken(field)) break;
    cel::Evaluation evaluation;
    cel::Evaluation reading(INT32_MAX);
    const std::array<cel::Value, 2> values = {cel::FromCell(value, &place.shape, reading), cel::Value::None()};
    const cel::Value result = validation.rule.Evaluate(values, evaluation);
    budget -= evaluation.cost();
    if (result.is_true()) continue;
    std::string message = validation.message;
    if (validation.message_expression) {
      const cel::Value text = validation.message_expression->Evaluate(values, evaluation);
      if (text.is(cel::Type::kString) && !Trim(text.text()).empty()) message = Shorten(text.text(), 1000);
    }
    if (result.is_error()) message = fmt::format("it cannot be evaluated, since {}", result.text());
    out.Error(FollowFieldPath(field, validation.field_path),
              fmt::format("a rule of the CRD is not met{}{}", message.empty() ? "" : ": ", message),
              "make this true: " + Shorten(validation.rule.source(), 300));
  }
  for (const auto& [name, child] : place.properties) {
    const Field property = field[std::string_view(name)];
    CheckPlace(*child, property, property.cell(), budget, out);
  }
  if (place.element == nullptr) return;
  for (const Field item : field.items()) CheckPlace(*place.element, item, item.cell(), budget, out);
  for (const auto [key, member] : field.members()) CheckPlace(*place.element, member, member.cell(), budget, out);
}

}  // namespace jobgate
