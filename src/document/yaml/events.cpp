#include "document/yaml/events.h"

#include <fmt/format.h>

#include "document/yaml/syntax_hints.h"

namespace jobgate {
namespace {

// One character of those that Unicode leaves for private use, so that columns stay.
constexpr std::string_view kColonStandIn = "\uF8FE";

// In [echo, done:], the colon belongs to its word for kubectl, and is an error for libyaml. Empty if there is none
// such.
std::string WithColonStandIns(std::string_view text) {
  std::string replaced;
  size_t copied = 0;
  for (size_t at = text.find(':', 1); at != std::string_view::npos && at + 1 < text.size();
       at = text.find(':', at + 1)) {
    if (text[at + 1] != ',' && text[at + 1] != ']' && text[at + 1] != '}') continue;
    if (std::string_view(" \t\r\n\"'[]{},").find(text[at - 1]) != std::string_view::npos) continue;
    replaced.append(text.substr(copied, at - copied)).append(kColonStandIn);
    copied = at + 1;
  }
  return copied == 0 ? replaced : replaced.append(text.substr(copied));
}

void RestoreColons(yaml_event_t& event) {
  auto& scalar = event.data.scalar;
  const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  size_t kept = 0;
  for (size_t at = 0; at < text.size();) {
    const bool is_colon = text.substr(at).starts_with(kColonStandIn);
    scalar.value[kept++] = is_colon ? ':' : scalar.value[at];
    at += is_colon ? kColonStandIn.size() : 1;
  }
  scalar.length = kept;
}

std::string_view YamlText(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

}  // namespace

std::string WithoutSurrogates(std::string_view json) {
  std::string yaml(json);
  for (size_t at = yaml.find("\\u"); at != std::string::npos && at + 2 < yaml.size(); at = yaml.find("\\u", at + 2)) {
    if (yaml[at + 2] == 'd' || yaml[at + 2] == 'D') yaml[at + 2] = '4';
  }
  return yaml;
}

YamlEvents::YamlEvents(std::string_view text, int first_line, Dialect dialect)
    : with_stand_ins_(dialect == Dialect::kKubectl ? WithColonStandIns(text) : ""),
      text_(with_stand_ins_.empty() ? text : with_stand_ins_),
      first_line_(first_line) {
  if (text_.find("\\/") != std::string_view::npos) index_.emplace(text_);
  yaml_parser_initialize(&parser_);
  yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text_.data()), text_.size());
  yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
}

YamlEvents::~YamlEvents() {
  yaml_event_delete(&event_);
  yaml_parser_delete(&parser_);
}

yaml_event_type_t YamlEvents::Next() {
  yaml_event_delete(&event_);
  if (yaml_parser_parse(&parser_, &event_) == 0) throw Error();
  if (!with_stand_ins_.empty() && event_.type == YAML_SCALAR_EVENT) RestoreColons(event_);
  return event_.type;
}

std::string_view YamlEvents::anchor() const {
  return YamlText(event_.type == YAML_SCALAR_EVENT           ? event_.data.scalar.anchor
                  : event_.type == YAML_MAPPING_START_EVENT  ? event_.data.mapping_start.anchor
                  : event_.type == YAML_SEQUENCE_START_EVENT ? event_.data.sequence_start.anchor
                                                             : event_.data.alias.anchor);
}

std::string_view YamlEvents::tag() const {
  return YamlText(event_.type == YAML_SCALAR_EVENT           ? event_.data.scalar.tag
                  : event_.type == YAML_MAPPING_START_EVENT  ? event_.data.mapping_start.tag
                  : event_.type == YAML_SEQUENCE_START_EVENT ? event_.data.sequence_start.tag
                                                             : nullptr);
}

bool YamlEvents::opens_bracket() const {
  return event_.type == YAML_MAPPING_START_EVENT ? event_.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE
                                                 : event_.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
}

bool YamlEvents::escapes_slash() const {
  if (!index_ || event_.data.scalar.style != YAML_DOUBLE_QUOTED_SCALAR_STYLE) return false;
  const size_t end = index_->OffsetAfter(event_.end_mark.index);
  for (size_t at = index_->OffsetAfter(event_.start_mark.index); at + 1 < end; at += text_[at] == '\\' ? 2 : 1) {
    if (text_.substr(at, 2) == "\\/") return true;
  }
  return false;
}

Position YamlEvents::position() const {
  Position position = At(event_.start_mark);
  if (event_.end_mark.line == event_.start_mark.line) {
    position.width = static_cast<int>(event_.end_mark.column - event_.start_mark.column);
  }
  return position;
}

Position YamlEvents::At(const yaml_mark_t& mark) const {
  return {.line = first_line_ + static_cast<int>(mark.line), .column = static_cast<int>(mark.column) + 1};
}

SyntaxError YamlEvents::Error() const {
  if (parser_.error == YAML_READER_ERROR) return ExplainBadByte(text_, first_line_, parser_.problem_offset);
  SyntaxError error{.position = At(parser_.problem_mark),
                    .message = parser_.problem == nullptr ? "out of memory" : parser_.problem,
                    .fix = "check the indentation, colons and quotes on this line and the one above"};
  if (parser_.context != nullptr) {
    error.message += fmt::format(" {} that starts on line {}", parser_.context, At(parser_.context_mark).line);
  }
  return error;
}

}  // namespace jobgate
