#include "document/yaml_rewrite.h"

#include <yaml.h>

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "document/failure.h"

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
  explicit WrittenReader(std::string_view text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  WrittenReader(const WrittenReader&) = delete;
  WrittenReader& operator=(const WrittenReader&) = delete;
  ~WrittenReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  // Null at the end of the enclosing map, list or stream.
  std::shared_ptr<const Written> Read() {
    do {
      yaml_event_delete(&event_);
      if (yaml_parser_parse(&parser_, &event_) == 0) throw Failure("the YAML to rewrite does not parse");
    } while (event_.type == YAML_STREAM_START_EVENT || event_.type == YAML_DOCUMENT_START_EVENT);

    const auto& data = event_.data;
    switch (event_.type) {
      case YAML_ALIAS_EVENT:
        return anchors_[Text(data.alias.anchor)];
      case YAML_SCALAR_EVENT:
        return Keep(Text(data.scalar.anchor),
                    {.type = event_.type,
                     .tag = Text(data.scalar.tag),
                     .text = std::string(reinterpret_cast<const char*>(data.scalar.value), data.scalar.length),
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
  static std::string Text(const yaml_char_t* text) {
    return text == nullptr ? "" : reinterpret_cast<const char*>(text);
  }

  std::shared_ptr<const Written> ReadChildren(const std::string& anchor, std::string tag) {
    Written node = {.type = event_.type, .tag = std::move(tag)};
    while (auto child = Read()) node.children.push_back(std::move(child));
    return Keep(anchor, std::move(node));
  }

  std::shared_ptr<const Written> Keep(const std::string& anchor, Written node) {
    return anchors_[anchor] = std::make_shared<const Written>(std::move(node));
  }

  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, std::shared_ptr<const Written>> anchors_;
};

class Rewriter {
 public:
  Rewriter() {
    yaml_emitter_initialize(&emitter_);
    yaml_emitter_set_unicode(&emitter_, 1);
    yaml_emitter_set_width(&emitter_, -1);
    yaml_emitter_set_output(&emitter_, Append, &output_);
  }
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  ~Rewriter() { yaml_emitter_delete(&emitter_); }

  std::string Run(const Written& root, const Json& before, const Json& after) {
    Emit(yaml_stream_start_event_initialize(&event_, YAML_UTF8_ENCODING));
    Emit(yaml_document_start_event_initialize(&event_, nullptr, nullptr, nullptr, 1));
    Merge(root, before, after);
    Emit(yaml_document_end_event_initialize(&event_, 1));
    Emit(yaml_stream_end_event_initialize(&event_));
    return std::move(output_);
  }

 private:
  static int Append(void* output, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(output)->append(reinterpret_cast<const char*>(bytes), size);
    return 1;
  }
  static const yaml_char_t* Bytes(const std::string& text) {
    return reinterpret_cast<const yaml_char_t*>(text.c_str());
  }
  static const yaml_char_t* TagOf(const Written& node) { return node.tag.empty() ? nullptr : Bytes(node.tag); }
  static const Json& Member(const Json& map, const std::string& key) {
    static const Json kNothing;
    const auto found = map.find(key);
    return found == map.end() ? kNothing : *found;
  }

  // .nan is not equal to itself.
  static bool Same(const Json& left, const Json& right) { return left == right || DumpJson(left) == DumpJson(right); }

  void Emit(int initialized) {
    if (initialized == 0 || yaml_emitter_emit(&emitter_, &event_) == 0) throw Failure("the YAML cannot be rewritten");
  }

  // Always in block style: in flow style, libyaml would quote a number such as 22:22.
  void Open(const Written& node) {
    const int implicit = node.tag.empty() ? 1 : 0;
    Emit(
        node.type == YAML_MAPPING_START_EVENT
            ? yaml_mapping_start_event_initialize(&event_, nullptr, TagOf(node), implicit, YAML_BLOCK_MAPPING_STYLE)
            : yaml_sequence_start_event_initialize(&event_, nullptr, TagOf(node), implicit, YAML_BLOCK_SEQUENCE_STYLE));
  }

  void Close(const Written& node) {
    Emit(node.type == YAML_MAPPING_START_EVENT ? yaml_mapping_end_event_initialize(&event_)
                                               : yaml_sequence_end_event_initialize(&event_));
  }

  void Copy(const Written& node) {
    if (node.type != YAML_SCALAR_EVENT) {
      Open(node);
      for (const auto& child : node.children) Copy(*child);
      Close(node);
      return;
    }
    const int implicit = node.tag.empty() ? 1 : 0;
    const std::string text =
        node.text.empty() && node.tag.empty() && node.style == YAML_PLAIN_SCALAR_STYLE ? "null" : node.text;
    // libyaml can add a line break when it folds.
    const auto style = node.style == YAML_FOLDED_SCALAR_STYLE ? YAML_LITERAL_SCALAR_STYLE : node.style;
    Emit(yaml_scalar_event_initialize(&event_, nullptr, TagOf(node), Bytes(text), static_cast<int>(text.size()),
                                      implicit, implicit, style));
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

  yaml_emitter_t emitter_{};
  yaml_event_t event_{};
  std::string output_;
};

}  // namespace

std::string RewriteYaml(std::string_view text, const Json& before, const Json& after) {
  const auto root = WrittenReader(text).Read();
  return Rewriter().Run(root ? *root : Written{.type = YAML_MAPPING_START_EVENT}, before, after);
}

}  // namespace jobgate
