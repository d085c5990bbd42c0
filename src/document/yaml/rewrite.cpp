#include <yaml.h>

#include <set>

#include "base/failure.h"
#include "document/yaml/emitter.h"
#include "document/yaml/syntax.h"
#include "document/yaml/writer.h"

namespace jobgate {
namespace {

class Rewriter {
 public:
  std::string Run(const YamlNode& root, const Json& before, const Json& after) {
    Merge(root, before, after);
    return out_.Finish();
  }

 private:
  static YamlEmitter::Collection CollectionOf(const YamlNode& node) {
    return node.type == YamlNode::Type::kMap ? YamlEmitter::Collection::kMap : YamlEmitter::Collection::kList;
  }

  static const Json& Member(const Json& map, const std::string& key) {
    static const Json kNothing;
    const auto found = map.find(key);
    return found == map.end() ? kNothing : *found;
  }

  // .nan is not equal to itself.
  static bool Same(const Json& left, const Json& right) { return left == right || DumpJson(left) == DumpJson(right); }

  void Open(const YamlNode& node) { out_.Open(CollectionOf(node), node.tag); }
  void Close(const YamlNode& node) { out_.Close(CollectionOf(node)); }

  static yaml_scalar_style_t StyleOf(const YamlNode& scalar) {
    if (scalar.quote == '"') return YAML_DOUBLE_QUOTED_SCALAR_STYLE;
    if (scalar.quote == '\'') return YAML_SINGLE_QUOTED_SCALAR_STYLE;
    // A folded block becomes a literal one, since libyaml can add a line break when it folds.
    return scalar.quote == '|' ? YAML_LITERAL_SCALAR_STYLE : YAML_PLAIN_SCALAR_STYLE;
  }

  void Copy(const YamlNode& node) {
    if (node.type == YamlNode::Type::kScalar) {
      out_.Scalar(node.text.empty() && node.is_plain() ? "null" : node.text, StyleOf(node), node.tag);
      return;
    }
    Open(node);
    for (const YamlNode& child : node.children) Copy(child.Resolved());
    Close(node);
  }

  void Write(const Json& value) {
    if (!value.is_structured()) {
      Copy(value.is_string() ? YamlNode{.quote = '"', .text = value.get<std::string>()}
                             : YamlNode{.text = DumpJson(value)});
      return;
    }
    const YamlNode node = {.type = value.is_object() ? YamlNode::Type::kMap : YamlNode::Type::kList};
    Open(node);
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (value.is_object()) Write(item.key());
      Write(*item);
    }
    Close(node);
  }

  void Merge(const YamlNode& node, const Json& before, const Json& after) {
    if (Same(before, after)) {
      Copy(node);
    } else if (node.type == YamlNode::Type::kMap && before.is_object() && after.is_object()) {
      MergeMap(node, before, after);
    } else if (before.is_array() && after.is_array() && before.size() == after.size() &&
               node.children.size() == after.size()) {
      Open(node);
      for (size_t i = 0; i < after.size(); ++i) Merge(node.children[i].Resolved(), before[i], after[i]);
      Close(node);
    } else {
      Write(after);
    }
  }

  void MergeMap(const YamlNode& node, const Json& before, const Json& after) {
    std::set<std::string_view> written;
    Open(node);
    for (size_t i = 0; i + 1 < node.children.size(); i += 2) {
      const std::string& key = node.children[i].Resolved().text;
      written.insert(key);
      Copy(node.children[i].Resolved());
      Merge(node.children[i + 1].Resolved(), Member(before, key), Member(after, key));
    }
    // What is left are new keys, and those that came through `<<` and have changed.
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
  const SyntaxTree tree(text, Dialect::kPyYaml);
  if (tree.root() == nullptr) throw Failure("the YAML to rewrite does not parse");
  return Rewriter().Run(*tree.root(), before, after);
}

}  // namespace jobgate
