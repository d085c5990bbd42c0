#pragma once

#include <yaml.h>

#include <optional>
#include <string>
#include <string_view>

#include "document/yaml/reader.h"
#include "document/yaml/text_index.h"

namespace jobgate {

// JSON text that libyaml can read, of the same length: YAML has no escaped surrogate pairs. Such strings change.
std::string WithoutSurrogates(std::string_view json);

// libyaml's events, one at a time.
class YamlEvents {
 public:
  // Borrows `text`, which starts on line `first_line` of its file.
  YamlEvents(std::string_view text, int first_line, Dialect dialect);
  YamlEvents(const YamlEvents&) = delete;
  YamlEvents& operator=(const YamlEvents&) = delete;
  ~YamlEvents();

  // Throws SyntaxError.
  yaml_event_type_t Next();

  // These describe the current event, and are valid until the next.
  const yaml_event_t& event() const { return event_; }
  std::string_view scalar() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }
  // Each is empty if there is none. The anchor of an alias is the one that it refers to.
  std::string_view anchor() const;
  std::string_view tag() const;
  // Whether the current map or list is in flow style.
  bool opens_bracket() const;
  Position position() const;
  // Whether the current scalar is in double quotes, and has \/ for a slash.
  bool escapes_slash() const;

 private:
  Position At(const yaml_mark_t& mark) const;
  SyntaxError Error() const;

  std::string with_stand_ins_;  // Empty unless the text needs any.
  std::string_view text_;
  std::optional<TextIndex> index_;  // Only if the text has a \/.
  int first_line_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

// Fills in `document` from its `text`, which is one YAML document. What aliases add is taken from `alias_budget`.
void ParseYamlDocument(const ReadOptions& options, size_t& alias_budget, SourceDocument& document);

}  // namespace jobgate
