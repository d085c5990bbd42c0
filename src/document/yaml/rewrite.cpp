#include "document/yaml/rewrite.h"

#include <yaml.h>

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "base/failure.h"
#include "document/yaml/emitter.h"
#include "document/yaml/events.h"

namespace jobgate {
namespace {

// A node as it was written.
struct Written {
  yaml_event_type_t type = YAML_NO_EVENT;
  std::string tag;
  std::string text;
  yaml_scalar_style_t style = YAML_ANY_SCALAR_STYLE;
  std::vector<std::shared_ptr<const Written>> children;  // For a map, keys and values by turns.
};

class WrittenReader {
 public:
  explicit WrittenReader(std::string_view text) : events_(text, 1) {}

  // Null at the end of the enclosing map, list or stream.
  std::shared_ptr<const Written> Read() {
    yaml_event_type_t type = events_.Next();
    while (type == YAML_STREAM_START_EVENT || type == YAML_DOCUMENT_START_EVENT) type = events_.Next();
    const auto& data = events_.event().data;
    switch (type) {
      case YAML_ALIAS_EVENT:
        return anchors_[Text(data.alias.anchor)];
      case YAML_SCALAR_EVENT:
        return Keep(Text(data.scalar.anchor), {.type = type,
                                               .tag = Text(data.scalar.tag),
                                               .text = std::string(events_.scalar()),
                                               .style = data.scalar.style});
      case YAML_SEQUENCE_START_EVENT:
        return ReadChildren(Text(data.sequence_start.anchor), Text(data.sequence_start.tag));
      case YAML_MAPPING_START_EVENT:
        return ReadChildren(Text(data.mapping_start.anchor), Text(data.mapping_start.tag));
      default:
        return nullptr;
    }
  }

 private:
  static std::string Text(const yaml_char_t* text) { return std::string(YamlText(text)); }

  std::shared_ptr<const Written> ReadChildren(const std::string& anchor, std::string tag) {
    Written node = {.type = events_.event().type, .tag = std::move(tag)};
    while (auto child = Read()) node.children.push_back(std::move(child));
    return Keep(anchor, std::move(node));
  }

  std::shared_ptr<const Written> Keep(const std::string& anchor, Written node) {
    return anchors_[anchor] = std::make_shared<const Written>(std::move(node));
  }

  YamlEvents events_;
  std::map<std::string, std::shared_ptr<const Written>> anchors_;
};

class Rewriter {
 public:
  std::string Run(const Written& root, const Json& before, const Json& after) {
    Merge(root, before, after);
    return out_.Finish();
  }

 private:
  static YamlEmitter::Collection CollectionOf(const Written& node) {
    return node.type == YAML_MAPPING_START_EVENT ? YamlEmitter::Collection::kMap : YamlEmitter::Collection::kList;
  }

  static const Json& Member(const Json& map, const std::string& key) {
    static const Json kNothing;
    const auto found = map.find(key);
    return found == map.end() ? kNothing : *found;
  }

  // .nan is not equal to itself.
  static bool Same(const Json& left, const Json& right) { return left == right || DumpJson(left) == DumpJson(right); }

  void Open(const Written& node) { out_.Open(CollectionOf(node), node.tag); }
  void Close(const Written& node) { out_.Close(CollectionOf(node)); }

  void Copy(const Written& node) {
    if (node.type != YAML_SCALAR_EVENT) {
      Open(node);
      for (const auto& child : node.children) Copy(*child);
      Close(node);
      return;
    }
    const std::string text =
        node.text.empty() && node.tag.empty() && node.style == YAML_PLAIN_SCALAR_STYLE ? "null" : node.text;
    // libyaml can add a line break when it folds.
    const auto style = node.style == YAML_FOLDED_SCALAR_STYLE ? YAML_LITERAL_SCALAR_STYLE : node.style;
    out_.Scalar(text, style, node.tag);
  }

  void Write(const Json& value) {
    if (!value.is_structured()) {
      Copy({.type = YAML_SCALAR_EVENT,
            .text = value.is_string() ? value.get<std::string>() : DumpJson(value),
            .style = value.is_string() ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE});
      return;
    }
    const Written node = {.type = value.is_object() ? YAML_MAPPING_START_EVENT : YAML_SEQUENCE_START_EVENT};
    Open(node);
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (value.is_object()) Write(item.key());
      Write(*item);
    }
    Close(node);
  }

  void Merge(const Written& node, const Json& before, const Json& after) {
    if (Same(before, after)) {
      Copy(node);
    } else if (node.type == YAML_MAPPING_START_EVENT && before.is_object() && after.is_object()) {
      MergeMap(node, before, after);
    } else if (before.is_array() && after.is_array() && before.size() == after.size() &&
               node.children.size() == after.size()) {
      Open(node);
      for (size_t i = 0; i < after.size(); ++i) Merge(*node.children[i], before[i], after[i]);
      Close(node);
    } else {
      Write(after);
    }
  }

  void MergeMap(const Written& node, const Json& before, const Json& after) {
    std::set<std::string_view> written;
    Open(node);
    for (size_t i = 0; i + 1 < node.children.size(); i += 2) {
      const std::string& key = node.children[i]->text;
      written.insert(key);
      Copy(*node.children[i]);
      Merge(*node.children[i + 1], Member(before, key), Member(after, key));
    }
    // New keys, and those that came through `<<` and have changed.
    for (const auto& [key, value] : after.get_ref<const Json::object_t&>()) {
      if (written.contains(key) || Same(value, Member(before, key))) continue;
      Write(key);
      Write(value);
    }
    Close(node);
  }

  YamlEmitter out_;
};

}  // namespace

std::string RewriteYaml(std::string_view text, const Json& before, const Json& after) {
  std::shared_ptr<const Written> root;
  try {
    root = WrittenReader(text).Read();
  } catch (const SyntaxError&) {
    throw Failure("the YAML to rewrite does not parse");
  }
  return Rewriter().Run(root ? *root : Written{.type = YAML_MAPPING_START_EVENT}, before, after);
}

}  // namespace jobgate
