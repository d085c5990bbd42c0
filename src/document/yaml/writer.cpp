#include "document/yaml/writer.h"

#include <cmath>

#include "base/text.h"
#include "document/yaml/emitter.h"
#include "document/yaml/syntax.h"

namespace jobgate {
namespace {

// Other readers also take dates, "<<" and "=" for something else.
bool NeedsQuotes(const std::string& text) {
  const bool like_date = text.size() >= 8 && IsDigit(text[0]) && text[4] == '-';
  return like_date || text == "<<" || text == "=" || ResolveScalar(text, Dialect::kKubectl) ||
         ResolveScalar(text, Dialect::kPyYaml);
}

std::string FloatText(const Json& value) {
  const double number = value.get<double>();
  if (!std::isfinite(number)) return std::isnan(number) ? ".nan" : number < 0 ? "-.inf" : ".inf";
  std::string text = DumpJson(value);
  // PyYAML takes 1e-05 for a string.
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

void EmitString(const std::string& text, YamlEmitter& out) {
  out.Scalar(text, NeedsQuotes(text)                      ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                   : text.find('\n') != std::string::npos ? YAML_LITERAL_SCALAR_STYLE
                                                          : YAML_ANY_SCALAR_STYLE);
}

void EmitValue(const Json& value, YamlEmitter& out) {
  if (value.is_structured()) {
    const auto collection = value.is_object() ? YamlEmitter::Collection::kMap : YamlEmitter::Collection::kList;
    out.Open(collection);
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (value.is_object()) EmitString(item.key(), out);
      EmitValue(*item, out);
    }
    out.Close(collection);
  } else if (value.is_string()) {
    EmitString(value.get_ref<const std::string&>(), out);
  } else {
    out.Scalar(value.is_number_float() ? FloatText(value) : DumpJson(value), YAML_PLAIN_SCALAR_STYLE);
  }
}

}  // namespace

std::string WriteYaml(const Json& value) {
  YamlEmitter out;
  EmitValue(value, out);
  return out.Finish();
}

}  // namespace jobgate
