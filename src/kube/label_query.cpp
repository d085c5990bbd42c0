#include "kube/label_query.h"

#include <re2/re2.h>

#include "base/failure.h"
#include "base/numbers.h"
#include "base/text.h"
#include "kube/names.h"

namespace jobgate {
namespace {

std::string_view CheckedLabelPart(std::string_view text, NameFormat format) {
  if (const std::optional<NameFault> fault = FindNameFault(text, format)) {
    throw Failure(fmt::format("the label {} {} {}; {}", format == NameFormat::kLabelValue ? "value" : "key",
                              Quote(text), fault->problem, fault->fix));
  }
  return text;
}

Json LabelRequirement(std::string_view key, std::string_view operation, const std::vector<std::string_view>& values) {
  Json requirement = {{"key", CheckedLabelPart(key, NameFormat::kQualifiedName)}, {"operator", operation}};
  for (const std::string_view value : values)
    requirement["values"].push_back(CheckedLabelPart(Trim(value), NameFormat::kLabelValue));
  return requirement;
}

Json ParseLabelRequirement(std::string_view text) {
  static const RE2 kPresence(R"((!?)\s*([^\s!=<>()]+))");
  static const RE2 kComparison(R"(([^\s!=<>()]+)\s*(==?|!=|<|>)\s*([^\s!=<>()]*))");
  static const RE2 kMembership(R"(([^\s!=<>()]+)\s+(in|notin)\s*\(([^()]*)\))");
  std::string key;
  std::string operation;
  std::string value;
  if (RE2::FullMatch(text, kPresence, &operation, &key))
    return LabelRequirement(key, operation.empty() ? "Exists" : "DoesNotExist", {});
  if (RE2::FullMatch(text, kMembership, &key, &operation, &value))
    return LabelRequirement(key, operation == "in" ? "In" : "NotIn", Split(value, ','));
  if (!RE2::FullMatch(text, kComparison, &key, &operation, &value)) {
    throw Failure(fmt::format(
        "{} is no part of a label selector; write KEY=VALUE, KEY!=VALUE, KEY, !KEY, or KEY in (A,B)", Quote(text)));
  }
  if (operation != "<" && operation != ">") return LabelRequirement(key, operation == "!=" ? "NotIn" : "In", {value});
  if (!ParseWholly<int64_t>(value)) throw Failure(fmt::format("{} must compare with a whole number", Quote(text)));
  return LabelRequirement(key, operation == "<" ? "Lt" : "Gt", {value});
}

}  // namespace

Document ParseLabelQuery(std::string_view query) {
  Json requirements = Json::array();
  query = Trim(query);
  bool in_list = false;
  for (size_t start = 0, at = 0; !query.empty() && at <= query.size(); ++at) {
    if (at == query.size() || (query[at] == ',' && !in_list)) {
      requirements.push_back(ParseLabelRequirement(Trim(query.substr(start, at - start))));
      start = at + 1;
    } else if (query[at] == '(' || query[at] == ')') {
      in_list = query[at] == '(';
    }
  }
  return MakeDocument({{"matchExpressions", std::move(requirements)}});
}

}  // namespace jobgate
