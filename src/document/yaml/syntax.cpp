#include "document/yaml/syntax.h"

#include <algorithm>

#include "base/text.h"
#include "document/yaml/events.h"
#include "document/yaml/text_index.h"

namespace jobgate {
namespace {

char QuoteOf(yaml_scalar_style_t style) {
  if (style == YAML_DOUBLE_QUOTED_SCALAR_STYLE) return '"';
  if (style == YAML_SINGLE_QUOTED_SCALAR_STYLE) return '\'';
  return style == YAML_PLAIN_SCALAR_STYLE ? '\0' : '|';
}

class SyntaxReader {
 public:
  SyntaxReader(std::string_view text, Dialect dialect, Position start)
      : events_(text, start.line, dialect), index_(text), start_(start) {}

  // Throws SyntaxError.
  YamlNode Read() {
    events_.Next();
    if (events_.Next() != YAML_DOCUMENT_START_EVENT) return {.type = YamlNode::Type::kMap};
    events_.Next();
    YamlNode root = ReadValue(false, 0);
    for (YamlNode& child : root.children) LinkAliases(child);
    if (root.type == YamlNode::Type::kAlias) throw SyntaxError();
    return root;
  }

 private:
  YamlNode ReadValue(bool in_flow, size_t depth) {
    if (depth > kMaxNestingDepth) throw SyntaxError();
    const yaml_event_t& event = events_.event();
    YamlNode value{.flow = in_flow,
                   .position = events_.position(),
                   .begin = index_.OffsetAfter(event.start_mark.index),
                   .end = index_.OffsetAfter(event.end_mark.index),
                   .anchor = std::string(events_.anchor()),
                   .tag = std::string(events_.tag())};
    // An object of a JSON stream may start in the middle of a line.
    if (value.position.line == start_.line) value.position.column += start_.column - 1;
    if (event.type == YAML_ALIAS_EVENT) {
      value.type = YamlNode::Type::kAlias;
    } else if (event.type == YAML_SCALAR_EVENT) {
      value.quote = QuoteOf(event.data.scalar.style);
      value.text = events_.scalar();
    } else {
      const bool is_map = event.type == YAML_MAPPING_START_EVENT;
      value.type = is_map ? YamlNode::Type::kMap : YamlNode::Type::kList;
      value.flow = events_.opens_bracket();
      value.position.width = 1;
      while (events_.Next() != (is_map ? YAML_MAPPING_END_EVENT : YAML_SEQUENCE_END_EVENT)) {
        value.children.push_back(ReadValue(value.flow, depth + 1));
      }
      value.end = value.flow || value.children.empty() ? index_.OffsetAfter(events_.event().end_mark.index)
                                                       : value.children.back().end;
    }
    return value;
  }

  // This waits until the values no longer move. An anchor counts from the end of its value, so there is no cycle.
  void LinkAliases(YamlNode& value) {
    for (YamlNode& child : value.children) LinkAliases(child);
    if (value.type == YamlNode::Type::kAlias) {
      const auto found = anchors_.find(value.anchor);
      if (found == anchors_.end()) throw SyntaxError();
      value.target = found->second;
      found->second->shared = true;
    } else if (!value.anchor.empty()) {
      anchors_[value.anchor] = &value;
    }
  }

  YamlEvents events_;
  TextIndex index_;
  Position start_;
  std::map<std::string, YamlNode*> anchors_;
};

// Returns the places where `word` stands by itself in `text`.
std::vector<size_t> FindWholeWord(std::string_view text, std::string_view word) {
  std::vector<size_t> places;
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    const bool starts = at == 0 || text[at - 1] == ' ';
    if (starts && (end == text.size() || text[end] == ' ' || text[end] == ',')) places.push_back(at);
  }
  return places;
}

}  // namespace

const YamlNode* SyntaxTree::root() const {
  if (root_) return root_->get();
  const bool is_json = dialect_ == Dialect::kKubectl && text_.starts_with('{');
  const std::string readable = is_json ? WithoutSurrogates(text_) : "";
  try {
    root_ = std::make_shared<const YamlNode>(SyntaxReader(is_json ? readable : text_, dialect_, start_).Read());
  } catch (const SyntaxError&) {
    root_ = nullptr;  // ReadDocuments says why.
  }
  return root_->get();
}

// The keys are named and merged as the parser does it.
const SyntaxTree::Keys& SyntaxTree::KeysOf(const YamlNode& map) const {
  const auto [entry, is_new] = keys_.try_emplace(&map);
  Keys& keys = entry->second;
  if (!is_new || map.type != YamlNode::Type::kMap) return keys;
  Keys written;
  for (size_t i = 0; i < map.children.size(); i += 2) {
    const YamlNode& key = map.children[i];
    if (key.text != "<<" || key.quote != 0) {
      const YamlNode& scalar = key.Resolved();
      const Json value =
          scalar.is_plain() ? ResolveScalar(scalar.text, dialect_).value_or(scalar.text) : Json(scalar.text);
      const std::string name = value.is_string() ? scalar.text : DumpJson(value);
      (dialect_ == Dialect::kPyYaml ? written : keys)[name] = &key;
      continue;
    }
    const YamlNode& from = map.children[i + 1].Resolved();
    const bool is_list = from.type == YamlNode::Type::kList;
    for (size_t part = is_list ? from.children.size() : 1; part-- > 0;) {
      for (const auto& [name, merged] : KeysOf(is_list ? from.children[part].Resolved() : from)) keys[name] = merged;
    }
  }
  for (const auto& [name, key] : written) keys[name] = key;
  return keys;
}

SyntaxTree::Reached SyntaxTree::Reach(const Path& path) const {
  Reached at{.value = root()};
  if (at.value == nullptr) return at;
  for (const Path::Step& step : path.steps()) {
    if (const auto* index = std::get_if<size_t>(&step)) {
      if (at.value->type != YamlNode::Type::kList || *index >= at.value->children.size()) return at;
      at = {.value = &at.value->children[*index].Resolved()};
      continue;
    }
    const Keys& keys = KeysOf(*at.value);
    const auto found = keys.find(std::get<std::string>(step));
    if (found == keys.end()) return at;
    at = {.key = found->second, .value = &found->second[1].Resolved()};
  }
  at.is_whole_path = true;
  return at;
}

Position SyntaxTree::Locate(const Path& path) const {
  const Reached at = Reach(path);
  if (at.value == nullptr) return {};
  const Position value = at.value->position;
  Position position = at.key != nullptr ? at.key->position : value;
  if (at.value->type == YamlNode::Type::kScalar && value.line == position.line && value.column >= position.column) {
    position.width = std::max(position.width, value.column + value.width - position.column);
  }
  return position;
}

std::string_view SyntaxTree::Spelling(const Path& path) const {
  const Reached at = Reach(path);
  return at.is_whole_path && at.value->is_plain() ? at.value->text : std::string_view();
}

bool SyntaxTree::ShowAsWritten(const Path& path, std::string& message) const {
  constexpr size_t kLongest = 60;
  const std::string_view spelling = Spelling(path);
  if (spelling.empty() || spelling.size() > kLongest) return false;
  const Json value = ResolveScalar(spelling, dialect_).value_or(spelling);
  if (!value.is_number() && !value.is_boolean()) return false;
  const std::string shown = DumpJson(value);
  const std::vector<size_t> places = FindWholeWord(message, shown);
  // A message with both spellings is about the difference between them.
  if (places.size() != 1 || (shown != spelling && !FindWholeWord(message, spelling).empty())) return false;
  message.replace(places[0], shown.size(), Printable(spelling));
  return true;
}

}  // namespace jobgate
