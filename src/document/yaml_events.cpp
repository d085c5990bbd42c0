#include "document/yaml_events.h"

#include <fmt/format.h>

#include "document/syntax_hints.h"

namespace jobgate {

std::string WithoutSurrogates(std::string_view json) {
  std::string yaml(json);
  for (size_t at = yaml.find("\\u"); at != std::string::npos && at + 2 < yaml.size(); at = yaml.find("\\u", at + 2)) {
    if (yaml[at + 2] == 'd' || yaml[at + 2] == 'D') yaml[at + 2] = '4';
  }
  return yaml;
}

YamlEvents::YamlEvents(std::string_view text, int first_line) : text_(text), first_line_(first_line) {
  yaml_parser_initialize(&parser_);
  yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  yaml_parser_set_encoding(&parser_, YAML_UTF8_ENCODING);
}

YamlEvents::~YamlEvents() {
  yaml_event_delete(&event_);
  yaml_parser_delete(&parser_);
}

yaml_event_type_t YamlEvents::Next() {
  yaml_event_delete(&event_);
  if (yaml_parser_parse(&parser_, &event_) == 0) throw Error();
  return event_.type;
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
