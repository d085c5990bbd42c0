#include "validate/pod/selector.h"

#include "validate/pod/fields.h"

namespace jobgate {
namespace {

constexpr std::string_view kLabelOperators[] = {"In", "NotIn", "Exists", "DoesNotExist"};
constexpr std::string_view kNodeOperators[] = {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
constexpr std::string_view kNodeFieldOperators[] = {"In", "NotIn"};
constexpr std::string_view kNodeFields[] = {"metadata.name"};

void CheckSingleValue(const Node& values, std::string_view op, Findings& out) {
  if (values.size() == 1) return;
  out.Error(values, fmt::format("{} takes exactly one value here, and has {}", op, values.size()), "list one value");
}

void CheckValueCount(const Node& values, std::string_view op, Findings& out) {
  if (op == "Gt" || op == "Lt") {
    CheckSingleValue(values, op, out);
  } else if (op == "In" || op == "NotIn") {
    if (values.size() == 0) out.Error(values, fmt::format("{} has no values", op), "list at least one value");
  } else if (values.size() > 0) {
    out.Error(values, fmt::format("{} takes no values", op), "remove values, or use In or NotIn");
  }
}

void CheckExpression(const Node& expression, Words operators, bool check_values, Findings& out) {
  const Node values = expression["values"];
  const Node op = expression["operator"];
  CheckName(expression["key"], NameFormat::kQualifiedName, "the label key", out);
  if (RequireOneOf(op, operators, out)) CheckValueCount(values, op.text(), out);
  if (!check_values) return;
  for (const Node value : values.items()) {
    pod::CheckNameIfFilled(value, NameFormat::kLabelValue, "the label value", out);
  }
}

void CheckNodeFieldExpression(const Node& expression, Findings& out) {
  const Node values = expression["values"];
  const Node op = expression["operator"];
  if (RequireOneOf(op, kNodeFieldOperators, out)) CheckSingleValue(values, op.text(), out);
  if (!RequireOneOf(expression["key"], kNodeFields, out)) return;
  for (const Node value : values.items()) CheckName(value, NameFormat::kDnsSubdomain, "the node name", out);
}

}  // namespace

void CheckLabelSelector(const Node& selector, Findings& out) {
  if (!selector) return;
  CheckLabels(selector["matchLabels"], out);
  for (const Node expression : selector["matchExpressions"].items()) {
    CheckExpression(expression, kLabelOperators, /*check_values=*/true, out);
  }
}

void CheckNodeSelectorTerm(const Node& term, bool required, Findings& out) {
  for (const Node expression : term["matchExpressions"].items()) {
    CheckExpression(expression, kNodeOperators, /*check_values=*/required, out);
  }
  for (const Node expression : term["matchFields"].items()) CheckNodeFieldExpression(expression, out);
}

}  // namespace jobgate
