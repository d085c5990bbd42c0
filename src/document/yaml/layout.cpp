#include "document/yaml/layout.h"

#include <map>
#include <set>

#include "document/yaml/events.h"
#include "document/yaml/text_index.h"

namespace jobgate {
namespace {

char QuoteOf(yaml_scalar_style_t style) {
  if (style == YAML_DOUBLE_QUOTED_SCALAR_STYLE) return '"';
  if (style == YAML_SINGLE_QUOTED_SCALAR_STYLE) return '\'';
  return style == YAML_PLAIN_SCALAR_STYLE ? '\0' : '|';
}

class LayoutReader {
 public:
  explicit LayoutReader(std::string_view text) : events_(text, 1), index_(text) {}

  // Throws SyntaxError.
  std::optional<Layout> Read() {
    events_.Next();
    if (events_.Next() != YAML_DOCUMENT_START_EVENT) return std::nullopt;
    events_.Next();
    Layout root = ReadValue(false, 0);
    if (!aliased_.empty()) MarkShared(root);
    return root;
  }

 private:
  Layout ReadValue(bool in_flow, size_t depth) {
    if (depth > kMaxNestingDepth) throw SyntaxError();
    const yaml_event_t& event = events_.event();
    Layout value{.begin = index_.OffsetAfter(event.start_mark.index),
                 .end = index_.OffsetAfter(event.end_mark.index),
                 .indent = event.start_mark.column,
                 .flow = in_flow};
    if (event.type == YAML_ALIAS_EVENT) {
      value.type = Layout::Type::kAlias;
      aliased_.insert(anchors_[std::string(YamlText(event.data.alias.anchor))]);
    } else if (event.type == YAML_SCALAR_EVENT) {
      NoteLabels(event.data.scalar.anchor, event.data.scalar.tag, value);
      value.quote = QuoteOf(event.data.scalar.style);
      value.text = events_.scalar();
    } else if (event.type == YAML_MAPPING_START_EVENT) {
      NoteLabels(event.data.mapping_start.anchor, event.data.mapping_start.tag, value);
      value.type = Layout::Type::kMap;
      value.flow = event.data.mapping_start.style == YAML_FLOW_MAPPING_STYLE;
      ReadChildren(YAML_MAPPING_END_EVENT, depth, value);
    } else {
      NoteLabels(event.data.sequence_start.anchor, event.data.sequence_start.tag, value);
      value.type = Layout::Type::kList;
      value.flow = event.data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE;
      ReadChildren(YAML_SEQUENCE_END_EVENT, depth, value);
    }
    return value;
  }

  void ReadChildren(yaml_event_type_t last, size_t depth, Layout& parent) {
    while (events_.Next() != last) parent.children.push_back(ReadValue(parent.flow, depth + 1));
    parent.end = parent.flow || parent.children.empty() ? index_.OffsetAfter(events_.event().end_mark.index)
                                                        : parent.children.back().end;
  }

  void NoteLabels(const yaml_char_t* anchor, const yaml_char_t* tag, Layout& value) {
    value.labelled = anchor != nullptr || tag != nullptr;
    if (anchor != nullptr) anchors_[std::string(YamlText(anchor))] = value.begin;
  }

  // A block map starts where its first key does, so an alias of that key marks the map too, which errs on the safe
  // side.
  void MarkShared(Layout& value) const {
    value.shared = aliased_.contains(value.begin);
    for (Layout& child : value.children) MarkShared(child);
  }

  YamlEvents events_;
  TextIndex index_;
  std::map<std::string, size_t> anchors_;  // Where each anchored value begins.
  std::set<size_t> aliased_;
};

}  // namespace

std::optional<Layout> ReadLayout(std::string_view document) {
  const std::string readable = document.starts_with('{') ? WithoutSurrogates(document) : std::string(document);
  try {
    return LayoutReader(readable).Read();
  } catch (const SyntaxError&) {
    return std::nullopt;
  }
}

}  // namespace jobgate
