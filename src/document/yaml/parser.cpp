#include <yaml.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/budget.h"
#include "base/text.h"
#include "document/yaml/events.h"
#include "document/yaml/syntax_hints.h"

namespace jobgate {
namespace {

constexpr size_t kMostRepeatedKeys = 100;
constexpr size_t kBytesPerValue = 64;  // About what a Json costs in a map.

// The keys that one mapping spells out, as opposed to those that it merges in.
class WrittenKeys {
 public:
  void Add(const std::string* key, Position position) { recent_.emplace_back(key, position); }
  // Indexing waits for the first question, which most mappings never ask.
  std::optional<Position> Find(const std::string* key) {
    for (const auto& [written, position] : recent_) index_[written] = position;
    recent_.clear();
    const auto found = index_.find(key);
    return found == index_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::vector<std::pair<const std::string*, Position>> recent_;
  std::unordered_map<const std::string*, Position> index_;
};

class DocumentBuilder {
 public:
  DocumentBuilder(const ReadOptions& options, size_t& alias_budget, Document& document)
      : events_(document.text, document.start.line, options.dialect),
        options_(options),
        alias_budget_(alias_budget),
        document_(document) {}

  void Build() {
    events_.Next();
    if (events_.Next() != YAML_DOCUMENT_START_EVENT) return;
    events_.Next();
    document_.line = events_.position().line;
    document_.value = ReadValue();
    events_.Next();
  }

 private:
  struct Anchor {
    Json value;
    size_t bytes = 0;
    size_t depth = 0;
  };

  [[noreturn]] void Fail(std::string message, std::string fix) const {
    throw SyntaxError{events_.position(), std::move(message), std::move(fix)};
  }

  void Reach(size_t depth) {
    if (depth > kMaxNestingDepth) {
      Fail(fmt::format("the document nests more than {} levels deep", kMaxNestingDepth), "flatten it");
    }
    deepest_ = std::max(deepest_, depth);
  }

  void SpendOnAliases(size_t bytes) {
    if (bytes > alias_budget_) {
      Fail(fmt::format("aliases expand the file by more than {} MiB", kMaxAliasBytes >> 20),
           "use fewer aliases that refer to other aliases");
    }
    alias_budget_ -= bytes;
  }

  // Starts at the value's first event, and ends at its last.
  Json ReadValue() {
    if (events_.event().type == YAML_ALIAS_EVENT) return ReadAlias();
    const std::string anchor(events_.anchor());
    if (anchor.empty()) return ReadUnanchored();

    const size_t bytes_before = bytes_;
    const size_t deepest_before = std::exchange(deepest_, trail_.size());
    Json value = ReadUnanchored();
    SpendOnAliases(bytes_ - bytes_before);
    anchors_[anchor] = {value, bytes_ - bytes_before, deepest_ - trail_.size()};
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Json ReadUnanchored() {
    bytes_ += kBytesPerValue;
    if (++values_ > options_.max_values)
      Fail(fmt::format("it holds more than {} values", options_.max_values), "split it");
    if (events_.event().type == YAML_SCALAR_EVENT) return ReadScalar();
    Reach(trail_.size() + 1);
    const bool was_in_brackets = std::exchange(in_brackets_, events_.opens_bracket());
    Json value = events_.event().type == YAML_SEQUENCE_START_EVENT ? ReadList() : ReadMap();
    in_brackets_ = was_in_brackets;
    return value;
  }

  Json ReadAlias() {
    const std::string_view name = events_.anchor();
    const auto found = anchors_.find(name);
    if (found == anchors_.end()) {
      Fail(fmt::format("the alias {} has no anchor above it in this document", Quote("*" + std::string(name))),
           "define the anchor first, or put a value that starts with * in quotes");
    }
    const Anchor& anchor = found->second;
    SpendOnAliases(anchor.bytes);
    Budget::Announce(bytes_ + anchor.bytes);
    Reach(trail_.size() + anchor.depth);
    bytes_ += anchor.bytes;
    return anchor.value;
  }

  // libyaml is newer than the parser of kubectl, and takes these.
  void RefuseWhatKubectlCannotRead() const {
    if (in_brackets_ && events_.event().data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
        events_.scalar().find('?') != std::string_view::npos) {
      Fail("inside [ ] or { }, kubectl cannot read a ? that is not in quotes", "put the value in quotes");
    }
    if (events_.escapes_slash() && !Trim(document_.text).starts_with('{'))
      Fail("kubectl knows the escape \\/ only in JSON", "write the slash with no backslash");
  }

  // kubectl sends the bytes as a string, with U+FFFD for each one that is not valid UTF-8.
  std::string ReadBinary() const {
    const std::optional<std::string> decoded = DecodeBase64(events_.scalar());
    if (!decoded) Fail("the !!binary value is not base64", "correct it, or remove the tag");
    std::string text;
    for (std::string_view rest = *decoded; !rest.empty();) {
      const size_t bytes = FirstCharacter(rest).bytes;
      text += bytes == 0 ? "\uFFFD" : rest.substr(0, bytes);
      rest.remove_prefix(std::max<size_t>(bytes, 1));
    }
    return text;
  }

  Json ReadScalar() {
    const std::string_view text = events_.scalar();
    const std::string_view tag = events_.tag();
    const bool plain = tag.empty() && events_.event().data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bytes_ += text.size();
    if (options_.dialect == Dialect::kKubectl) RefuseWhatKubectlCannotRead();
    if (options_.dialect == Dialect::kKubectl && tag == "tag:yaml.org,2002:binary") return ReadBinary();
    const bool typed =
        tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool") || tag.ends_with(":null");
    if (!plain && !typed) return text;
    Json value = ResolveScalar(text, options_.dialect);
    const bool fits_tag =
        plain || (value.is_null() && tag.ends_with(":null")) || (value.is_boolean() && tag.ends_with(":bool")) ||
        (value.is_number() && tag.ends_with(":float")) || (value.is_number_integer() && tag.ends_with(":int"));
    if (options_.dialect == Dialect::kKubectl && !fits_tag)
      Fail(fmt::format("the value is no !!{}", tag.substr(tag.rfind(':') + 1)), "remove the tag");
    if (options_.dialect == Dialect::kKubectl && value.is_number_float() && !std::isfinite(value.get<double>())) {
      Fail(fmt::format("{} is a number that JSON cannot hold", text), "put it in quotes");
    }
    return value;
  }

  Json ReadList() {
    Json::array_t list;
    while (events_.Next() != YAML_SEQUENCE_END_EVENT) {
      trail_.emplace_back(nullptr, list.size());
      list.push_back(ReadValue());
      trail_.pop_back();
    }
    return list;
  }

  std::string ReadKey() {
    const yaml_event_type_t type = events_.event().type;
    if (type != YAML_SCALAR_EVENT && type != YAML_ALIAS_EVENT)
      Fail("a key is a map or a list", "use a string as the key");
    Json key = ReadValue();
    if (key.is_structured() || (key.is_null() && options_.dialect == Dialect::kKubectl)) {
      Fail("a key is null, a map or a list", "use a string as the key, in quotes if need be");
    }
    if (!key.is_string()) return DumpJson(key);
    auto& text = key.get_ref<std::string&>();
    if (text.starts_with(kNoBreakSpace)) Fail("a key starts with a strange space", "retype it");
    return std::move(text);
  }

  Json ReadMap() {
    Json::object_t map;
    WrittenKeys written;
    while (events_.Next() != YAML_MAPPING_END_EVENT) {
      const Position position = events_.position();
      const bool merges = events_.event().type == YAML_SCALAR_EVENT && events_.scalar() == "<<" &&
                          events_.event().data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      if (merges) {
        ReadMerge(map, written);
        continue;
      }
      const auto [slot, is_new] = map.emplace(ReadKey(), nullptr);
      trail_.emplace_back(&slot->first, 0);
      if (!is_new) NoteRepeat(written.Find(&slot->first), position);
      written.Add(&slot->first, position);
      events_.Next();
      slot->second = ReadValue();
      trail_.pop_back();
    }
    return map;
  }

  // In a list of maps the first wins. For kubectl a merge also overrides the keys written above it.
  void ReadMerge(Json::object_t& map, WrittenKeys& written) {
    events_.Next();
    trail_.emplace_back(nullptr, 0);
    Json from = ReadValue();
    trail_.pop_back();
    const bool is_list = from.is_array();
    for (size_t i = is_list ? from.size() : 1; i-- > 0;) {
      Json& part = is_list ? from[i] : from;
      if (!part.is_object()) Fail("<< merges only a map or a list of maps", "point the alias at a map");
      for (auto& [key, value] : part.get_ref<Json::object_t&>()) {
        const auto slot = map.emplace(key, nullptr).first;
        if (options_.dialect == Dialect::kPyYaml && written.Find(&slot->first)) continue;
        slot->second = std::move(value);
      }
    }
  }

  void NoteRepeat(std::optional<Position> first, Position second) {
    if (!first || document_.repeated_keys.size() == kMostRepeatedKeys) return;
    std::vector<Path::Step> steps;
    for (const auto& [key, index] : trail_) steps.push_back(key != nullptr ? Path::Step(*key) : Path::Step(index));
    document_.repeated_keys.push_back({Path(std::move(steps)), *first, second});
  }

  YamlEvents events_;
  const ReadOptions& options_;
  size_t& alias_budget_;
  Document& document_;
  std::map<std::string, Anchor, std::less<>> anchors_;
  std::vector<std::pair<const std::string*, size_t>> trail_;  // The key or index at each level above the current value.
  size_t bytes_ = 0;
  size_t values_ = 0;
  size_t deepest_ = 0;
  bool in_brackets_ = false;
};

// Whether the parser gets past that line once the text's template actions are out of the way.
bool FailsForBraces(std::string_view text, int first_line, int line, const ReadOptions& options, size_t& alias_budget) {
  const std::optional<std::string> plain = WithoutActions(text);
  if (!plain) return false;
  try {
    Document document{.text = *plain, .start = {first_line, 1}};
    DocumentBuilder(options, alias_budget, document).Build();
    return true;
  } catch (const SyntaxError& error) {
    return error.position.line > line;
  }
}

}  // namespace

void ParseYamlDocument(const ReadOptions& options, size_t& alias_budget, Document& document) {
  const int first_line = document.line = document.start.line;
  try {
    DocumentBuilder(options, alias_budget, document).Build();
  } catch (const SyntaxError& error) {
    document.value = nullptr;
    document.repeated_keys.clear();
    document.error = FailsForBraces(document.text, first_line, error.position.line, options, alias_budget)
                         ? ExplainBraces(document.text, first_line, error)
                         : ExplainSyntaxError(document.text, first_line, error);
  }
}

}  // namespace jobgate
