#include "validate/pod/fields.h"
#include "validate/pod/pod_rules.h"

namespace jobgate {
namespace {

constexpr std::string_view kLabelOperators[] = {"In", "NotIn", "Exists", "DoesNotExist"};
constexpr std::string_view kNodeOperators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
constexpr std::string_view kNodeFieldOperators[] = {"In", "NotIn"};
constexpr std::string_view kNodeFields[] = {"metadata.name"};

void CheckSingleValue(const Field& values, std::string_view op, Findings& out) {
  if (values.size() == 1) return;
  out.Error(values, fmt::format("{} takes exactly one value here, and has {}", op, values.size()), "list one value");
}

void CheckValueCount(const Field& values, std::string_view op, Findings& out) {
  if (op == "Gt" || op == "Lt") {
    CheckSingleValue(values, op, out);
  } else if (op == "In" || op == "NotIn") {
    if (values.size() == 0) out.Error(values, fmt::format("{} has no values", op), "list at least one value");
  } else if (values.size() > 0) {
    out.Error(values, fmt::format("{} takes no values", op), "remove values, or use In or NotIn");
  }
}

void CheckExpression(const Field& expression, Words operators, bool check_values, Findings& out) {
  const Field values = expression["values"];
  const Field op = expression["operator"];
  CheckName(expression["key"], NameFormat::kQualifiedName, "the label key", out);
  if (RequireOneOf(op, operators, out)) CheckValueCount(values, op.text(), out);
  if (!check_values) return;
  for (const Field value : values.items()) {
    pod::CheckNameIfFilled(value, NameFormat::kLabelValue, "the label value", out);
  }
}

void CheckNodeFieldExpression(const Field& expression, Findings& out) {
  const Field values = expression["values"];
  const Field op = expression["operator"];
  if (RequireOneOf(op, kNodeFieldOperators, out)) CheckSingleValue(values, op.text(), out);
  if (!RequireOneOf(expression["key"], kNodeFields, out)) return;
  for (const Field value : values.items()) CheckName(value, NameFormat::kDnsSubdomain, "the node name", out);
}

}  // namespace

void CheckLabelSelector(const Field& selector, Findings& out) {
  if (!selector) return;
  CheckLabels(selector["matchLabels"], out);
  for (const Field expression : selector["matchExpressions"].items()) {
    CheckExpression(expression, kLabelOperators, /*check_values=*/true, out);
  }
}

void CheckNodeSelectorTerm(const Field& term, bool required, Findings& out) {
  for (const Field expression : term["matchExpressions"].items()) {
    CheckExpression(expression, kNodeOperators, /*check_values=*/required, out);
  }
  for (const Field expression : term["matchFields"].items()) CheckNodeFieldExpression(expression, out);
}

}  // namespace jobgate
