// This file has the named formats, as in format.dns1123Label().validate(name).

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <string>

#include "cel/functions.h"
#include "cel/parse_values.h"
#include "kube/names.h"

namespace jobgate::cel {
namespace {

bool IsUuid(std::string_view text, Evaluation& /*evaluation*/) {
  static const re2::RE2 pattern("(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}");
  return re2::RE2::FullMatch({text.data(), text.size()}, pattern);
}

template <NameFormat kFormat>
bool IsName(std::string_view text, Evaluation& /*evaluation*/) {
  return IsValidName(text, kFormat);
}

template <NameFormat kFormat>
bool IsNamePrefix(std::string_view text, Evaluation& /*evaluation*/) {
  return IsValidNamePrefix(text, kFormat);
}

struct NamedFormat {
  std::string_view name;
  bool (*accepts)(std::string_view text, Evaluation& evaluation);
};

constexpr auto kNamedFormats = std::to_array<NamedFormat>({
    {"dns1123Label", IsName<NameFormat::kDnsLabel>},
    {"dns1123Subdomain", IsName<NameFormat::kDnsSubdomain>},
    {"dns1035Label", IsName<NameFormat::kServiceName>},
    {"dns1123LabelPrefix", IsNamePrefix<NameFormat::kDnsLabel>},
    {"dns1123SubdomainPrefix", IsNamePrefix<NameFormat::kDnsSubdomain>},
    {"dns1035LabelPrefix", IsNamePrefix<NameFormat::kServiceName>},
    {"qualifiedName", IsName<NameFormat::kQualifiedName>},
    {"labelValue", IsName<NameFormat::kLabelValue>},
    {"uuid", IsUuid},
    {"uri", [](std::string_view text, Evaluation& evaluation) { return !ParseUrl(text, evaluation).is_error(); }},
    {"byte", [](std::string_view text,
                Evaluation& evaluation) { return !text.empty() && !ParseBase64(text, evaluation).is_error(); }},
    {"date",
     [](std::string_view text, Evaluation& evaluation) {
       return !ParseTimestamp(std::string(text) + "T00:00:00Z", evaluation).is_error();
     }},
    {"datetime",
     [](std::string_view text, Evaluation& evaluation) { return !ParseTimestamp(text, evaluation).is_error(); }},
});

template <size_t kIndex>
Value FormatAt(const Call& /*call*/) {
  return Value::Text(Type::kFormat, kNamedFormats[kIndex].name);
}

Value FormatByName(const Call& call) {
  const auto* format = std::ranges::find(kNamedFormats, call[0].text(), &NamedFormat::name);
  return format == kNamedFormats.end() ? Value::None() : call.evaluation.Some(Value::Text(Type::kFormat, format->name));
}

// Returns an optional that is empty if the text is valid, and else has a list of what is wrong.
Value ValidateFormat(const Call& call) {
  call.evaluation.Charge(8 + call[1].text().size());
  const auto* format = std::ranges::find(kNamedFormats, call[0].text(), &NamedFormat::name);
  if (format->accepts(call[1].text(), call.evaluation)) return Value::None();
  const std::array<Value, 1> faults = {call.evaluation.String(fmt::format("must have the format {}", format->name))};
  return call.evaluation.Some(call.evaluation.List(faults));
}

}  // namespace

Library NamedFormatLibrary() {
  return {
      {"format.validate(string) optional", ValidateFormat},
      {"format/named(string) optional", FormatByName},
      {"format/dns1123Label() format", FormatAt<0>},
      {"format/dns1123Subdomain() format", FormatAt<1>},
      {"format/dns1035Label() format", FormatAt<2>},
      {"format/dns1123LabelPrefix() format", FormatAt<3>},
      {"format/dns1123SubdomainPrefix() format", FormatAt<4>},
      {"format/dns1035LabelPrefix() format", FormatAt<5>},
      {"format/qualifiedName() format", FormatAt<6>},
      {"format/labelValue() format", FormatAt<7>},
      {"format/uuid() format", FormatAt<8>},
      {"format/uri() format", FormatAt<9>},
      {"format/byte() format", FormatAt<10>},
      {"format/date() format", FormatAt<11>},
      {"format/datetime() format", FormatAt<12>},
  };
}

}  // namespace jobgate::cel
