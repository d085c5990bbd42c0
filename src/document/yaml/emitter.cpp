#include "document/yaml/emitter.h"

#include "base/failure.h"

namespace jobgate {
namespace {

int AppendOutput(void* text, unsigned char* bytes, size_t size) {
  static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
  return 1;
}

const yaml_char_t* YamlBytes(const std::string& text) { return reinterpret_cast<const yaml_char_t*>(text.c_str()); }

const yaml_char_t* YamlTag(const std::string& tag) { return tag.empty() ? nullptr : YamlBytes(tag); }

}  // namespace

YamlEmitter::YamlEmitter() {
  yaml_emitter_initialize(&emitter_);
  yaml_emitter_set_output(&emitter_, AppendOutput, &text_);
  yaml_emitter_set_unicode(&emitter_, 1);
  yaml_emitter_set_width(&emitter_, -1);
  Emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
  Emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, /*implicit=*/1));
}

YamlEmitter::~YamlEmitter() { yaml_emitter_delete(&emitter_); }

void YamlEmitter::Open(Collection collection, const std::string& tag) {
  const int implicit = tag.empty() ? 1 : 0;
  if (collection == Collection::kMap) {
    Emit(yaml_mapping_start_event_initialize(&event_, nullptr, YamlTag(tag), implicit, YAML_BLOCK_MAPPING_STYLE));
  } else {
    Emit(yaml_sequence_start_event_initialize(&event_, nullptr, YamlTag(tag), implicit, YAML_BLOCK_SEQUENCE_STYLE));
  }
}

void YamlEmitter::Close(Collection collection) {
  Emit(collection == Collection::kMap ? yaml_mapping_end_event_initialize(&event_)
                                      : yaml_sequence_end_event_initialize(&event_));
}

void YamlEmitter::Scalar(const std::string& text, yaml_scalar_style_t style, const std::string& tag) {
  const int implicit = tag.empty() ? 1 : 0;
  Emit(yaml_scalar_event_initialize(&event_, nullptr, YamlTag(tag), YamlBytes(text), static_cast<int>(text.size()),
                                    implicit, implicit, style));
}

std::string YamlEmitter::Finish() {
  Emit(yaml_document_end_event_initialize(&event_, /*implicit=*/1));
  yaml_emitter_flush(&emitter_);
  return std::move(text_);
}

void YamlEmitter::Emit(int initialized) {
  if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) {
    throw Failure("a value cannot be written as YAML");
  }
}

}  // namespace jobgate
