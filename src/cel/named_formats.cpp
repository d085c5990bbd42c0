// format.dns1123Label().validate(name)

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <string>

#include "cel/functions.h"
#include "cel/parse_values.h"

namespace jobgate::cel {
namespace {

bool IsWholly(std::string_view text, const re2::RE2& pattern) {
  return re2::RE2::FullMatch({text.data(), text.size()}, pattern);
}

bool IsDnsLabel(std::string_view text) {
  static const re2::RE2 pattern("[a-z0-9]([-a-z0-9]*[a-z0-9])?");
  return text.size() <= 63 && IsWholly(text, pattern);
}

bool IsSubdomain(std::string_view text) {
  static const re2::RE2 pattern(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)");
  return text.size() <= 253 && IsWholly(text, pattern);
}

bool IsLetterLabel(std::string_view text) { return IsDnsLabel(text) && text[0] >= 'a'; }

bool IsLabelValue(std::string_view text) {
  static const re2::RE2 pattern("([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?");
  return text.size() <= 63 && IsWholly(text, pattern);
}

bool IsQualifiedName(std::string_view text) {
  const size_t slash = text.find('/');
  const std::string_view name = text.substr(slash + 1);
  return !name.empty() && IsLabelValue(name) && (slash == std::string_view::npos || IsSubdomain(text.substr(0, slash)));
}

bool IsUuid(std::string_view text) {
  static const re2::RE2 pattern("(?i)[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}");
  return IsWholly(text, pattern);
}

template <bool (*kTest)(std::string_view)>
bool Passes(std::string_view text, Evaluation& /*evaluation*/) {
  return kTest(text);
}

// The start of a name may end in a dash.
template <bool (*kTest)(std::string_view)>
bool PassesAsPrefix(std::string_view text, Evaluation& /*evaluation*/) {
  return text.size() > 1 && text.ends_with('-') ? kTest(std::string(text.substr(0, text.size() - 2)) + "a")
                                                : kTest(text);
}

struct NamedFormat {
  std::string_view name;
  bool (*accepts)(std::string_view text, Evaluation& evaluation);
};

constexpr auto kNamedFormats = std::to_array<NamedFormat>({
    {"dns1123Label", Passes<IsDnsLabel>},
    {"dns1123Subdomain", Passes<IsSubdomain>},
    {"dns1035Label", Passes<IsLetterLabel>},
    {"dns1123LabelPrefix", PassesAsPrefix<IsDnsLabel>},
    {"dns1123SubdomainPrefix", PassesAsPrefix<IsSubdomain>},
    {"dns1035LabelPrefix", PassesAsPrefix<IsLetterLabel>},
    {"qualifiedName", Passes<IsQualifiedName>},
    {"labelValue", Passes<IsLabelValue>},
    {"uuid", Passes<IsUuid>},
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

// Nothing if the text is valid; else a list of what is wrong.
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
