#include "document/yaml_writer.h"

#include <yaml.h>

#include <cctype>
#include <cmath>

#include "document/failure.h"
#include "document/scalars.h"

namespace jobgate {
namespace {

// Other readers also take dates, "<<" and "=" for something else.
bool NeedsQuotes(const std::string& text) {
  const bool like_date = text.size() >= 8 && std::isdigit(static_cast<unsigned char>(text[0])) != 0 && text[4] == '-';
  return like_date || text == "<<" || text == "=" || !ResolveScalar(text, Dialect::kKubectl).is_string() ||
         !ResolveScalar(text, Dialect::kPyYaml).is_string();
}

std::string FloatText(const Json& value) {
  const double number = value.get<double>();
  if (!std::isfinite(number)) return std::isnan(number) ? ".nan" : number < 0 ? "-.inf" : ".inf";
  std::string text = DumpJson(value);
  // PyYAML takes 1e-05 for a string.
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

class Emitter {
 public:
  Emitter() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_output(&emitter_, &Append, &text_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
  }
  Emitter(const Emitter&) = delete;
  Emitter& operator=(const Emitter&) = delete;
  ~Emitter() { yaml_emitter_delete(&emitter_); }

  std::string Write(const Json& value) {
    Emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    Emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, /*implicit=*/1));
    EmitValue(value);
    Emit(yaml_document_end_event_initialize(&event_, /*implicit=*/1));
    yaml_emitter_flush(&emitter_);
    return std::move(text_);
  }

 private:
  static int Append(void* text, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }

  void Emit(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0)
      throw Failure("a value cannot be written as YAML");
  }

  void EmitScalar(const std::string& text, yaml_scalar_style_t style) {
    Emit(yaml_scalar_event_initialize(&event_, nullptr, nullptr, reinterpret_cast<const yaml_char_t*>(text.data()),
                                      static_cast<int>(text.size()), 1, 1, style));
  }

  void EmitString(const std::string& text) {
    EmitScalar(text, NeedsQuotes(text)                      ? YAML_DOUBLE_QUOTED_SCALAR_STYLE
                     : text.find('\n') != std::string::npos ? YAML_LITERAL_SCALAR_STYLE
                                                            : YAML_ANY_SCALAR_STYLE);
  }

  void EmitValue(const Json& value) {
    if (value.is_object()) {
      Emit(yaml_mapping_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_MAPPING_STYLE));
      for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) {
        EmitString(key);
        EmitValue(member);
      }
      Emit(yaml_mapping_end_event_initialize(&event_));
    } else if (value.is_array()) {
      Emit(yaml_sequence_start_event_initialize(&event_, nullptr, nullptr, 1, YAML_BLOCK_SEQUENCE_STYLE));
      for (const Json& item : value) EmitValue(item);
      Emit(yaml_sequence_end_event_initialize(&event_));
    } else if (value.is_string()) {
      EmitString(value.get_ref<const std::string&>());
    } else {
      EmitScalar(value.is_number_float() ? FloatText(value) : DumpJson(value), YAML_PLAIN_SCALAR_STYLE);
    }
  }

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string text_;
};

}  // namespace

std::string WriteYaml(const Json& value) { return Emitter().Write(value); }

}  // namespace jobgate
