#include <yaml.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/budget.h"
#include "base/text.h"
#include "document/builder.h"
#include "document/yaml/events.h"
#include "document/yaml/syntax_hints.h"

namespace jobgate {
namespace {

constexpr size_t kMostRepeatedKeys = 100;
constexpr size_t kBytesPerValue = 64;  // As in Footprint.

class YamlParser {
 public:
  YamlParser(const ReadOptions& options, size_t& alias_budget, SourceDocument& document)
      : events_(document.text, document.start.line, options.dialect),
        options_(options),
        alias_budget_(alias_budget),
        document_(document),
        cells_(DocumentBuilder::Text::kBorrow, 2 * document.text.size()) {}

  void Build() {
    events_.Next();
    if (events_.Next() != YAML_DOCUMENT_START_EVENT) return;
    events_.Next();
    document_.line = events_.position().line;
    document_.value = cells_.Finish(ReadValue());
    std::ranges::stable_sort(document_.repeated_keys, {},
                             [](const RepeatedKey& key) { return std::pair(key.second.line, key.second.column); });
    events_.Next();
  }

 private:
  struct Anchor {
    Cell value;
    size_t bytes = 0;
    size_t depth = 0;
  };

  // A key that a map spells out, as opposed to one that it merges in.
  struct WrittenKey {
    std::string_view text;
    Position position;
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
  Cell ReadValue() {
    if (events_.event().type == YAML_ALIAS_EVENT) return ReadAlias();
    if (events_.anchor().empty()) return ReadUnanchored();
    const std::string anchor(events_.anchor());

    const size_t bytes_before = bytes_;
    const size_t deepest_before = std::exchange(deepest_, trail_.size());
    const Cell value = ReadUnanchored();
    SpendOnAliases(bytes_ - bytes_before);
    anchors_[anchor] = {value, bytes_ - bytes_before, deepest_ - trail_.size()};
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Cell ReadUnanchored() {
    bytes_ += kBytesPerValue;
    if (++values_ > options_.max_values)
      Fail(fmt::format("it holds more than {} values", options_.max_values), "split it");
    if (events_.event().type == YAML_SCALAR_EVENT) return ReadScalar();
    Reach(trail_.size() + 1);
    const bool was_in_brackets = std::exchange(in_brackets_, events_.opens_bracket());
    const Cell value = events_.event().type == YAML_SEQUENCE_START_EVENT ? ReadList() : ReadMap();
    in_brackets_ = was_in_brackets;
    return value;
  }

  Cell ReadAlias() {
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
    return cells_.From(anchor.value);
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

  Cell Text(std::string_view text) { return cells_.String(cells_.Copy(text)); }

  Cell ReadScalar() {
    const std::string_view text = events_.scalar();
    const std::string_view tag = events_.tag();
    const bool plain = tag.empty() && events_.event().data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    bytes_ += text.size();
    if (options_.dialect == Dialect::kKubectl) RefuseWhatKubectlCannotRead();
    if (options_.dialect == Dialect::kKubectl && tag == "tag:yaml.org,2002:binary") return Text(ReadBinary());
    const bool typed =
        tag.ends_with(":int") || tag.ends_with(":float") || tag.ends_with(":bool") || tag.ends_with(":null");
    if (!plain && !typed) return Text(text);
    const std::optional<Json> resolved = ResolveScalar(text, options_.dialect);
    const Cell value = resolved ? cells_.From(*resolved) : Text(text);
    const bool fits_tag =
        plain || (value.is_null() && tag.ends_with(":null")) || (value.is_boolean() && tag.ends_with(":bool")) ||
        (value.is_number() && tag.ends_with(":float")) || (value.is_integer() && tag.ends_with(":int"));
    if (options_.dialect == Dialect::kKubectl && !fits_tag)
      Fail(fmt::format("the value is no !!{}", tag.substr(tag.rfind(':') + 1)), "remove the tag");
    if (options_.dialect == Dialect::kKubectl && value.is_fraction() && !std::isfinite(value.number())) {
      Fail(fmt::format("{} is a number that JSON cannot hold", text), "put it in quotes");
    }
    return value;
  }

  Cell ReadList() {
    const size_t first = pending_.size();
    while (events_.Next() != YAML_SEQUENCE_END_EVENT) {
      trail_.emplace_back(pending_.size() - first);
      const Cell item = ReadValue();
      pending_.push_back(item);
      trail_.pop_back();
    }
    const Cell list = cells_.List(std::span(pending_).subspan(first));
    pending_.resize(first);
    return list;
  }

  std::string_view ReadKey() {
    const yaml_event_type_t type = events_.event().type;
    if (type != YAML_SCALAR_EVENT && type != YAML_ALIAS_EVENT)
      Fail("a key is a map or a list", "use a string as the key");
    const Cell key = ReadValue();
    if (key.is_structured() || (key.is_null() && options_.dialect == Dialect::kKubectl)) {
      Fail("a key is null, a map or a list", "use a string as the key, in quotes if need be");
    }
    if (!key.is_string()) return cells_.Copy(DumpJson(key));
    if (key.text().starts_with(kNoBreakSpace)) Fail("a key starts with a strange space", "retype it");
    return key.text();
  }

  Cell ReadMap() {
    const size_t first = pending_.size();
    const size_t first_written = written_.size();
    std::vector<Cell> merged;
    while (events_.Next() != YAML_MAPPING_END_EVENT) {
      const Position position = events_.position();
      const bool merges = events_.event().type == YAML_SCALAR_EVENT && events_.scalar() == "<<" &&
                          events_.event().data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      // For kubectl a merge also overrides the keys written above it.
      if (merges) {
        ReadMerge(options_.dialect == Dialect::kPyYaml ? merged : pending_);
        continue;
      }
      const std::string_view key = ReadKey();
      written_.push_back({key, position});
      trail_.emplace_back(key);
      events_.Next();
      const Cell value = ReadValue();
      pending_.push_back(cells_.Member(key, value));
      trail_.pop_back();
    }
    pending_.insert(pending_.begin() + static_cast<ptrdiff_t>(first), merged.begin(), merged.end());
    const Cell map = cells_.Map(std::span(pending_).subspan(first));
    if (map.size() < pending_.size() - first) NoteRepeats(std::span(written_).subspan(first_written));
    pending_.resize(first);
    written_.resize(first_written);
    return map;
  }

  // In a list of maps the first wins, so it is added last.
  void ReadMerge(std::vector<Cell>& members) {
    events_.Next();
    trail_.emplace_back(size_t{0});
    const Cell from = ReadValue();
    trail_.pop_back();
    const std::span<const Cell> parts = from.is_array() ? from.children() : std::span(&from, 1);
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
      if (!part->is_object()) Fail("<< merges only a map or a list of maps", "point the alias at a map");
      members.insert(members.end(), part->children().begin(), part->children().end());
    }
  }

  void NoteRepeats(std::span<WrittenKey> keys) {
    std::ranges::stable_sort(keys, {}, &WrittenKey::text);
    for (size_t i = 1; i < keys.size() && document_.repeated_keys.size() < kMostRepeatedKeys; ++i) {
      if (keys[i].text != keys[i - 1].text) continue;
      Path path;
      for (const auto& step : trail_) path = std::visit([&](auto each) { return std::move(path) / each; }, step);
      document_.repeated_keys.push_back({path / keys[i].text, keys[i - 1].position, keys[i].position});
    }
  }

  YamlEvents events_;
  const ReadOptions& options_;
  size_t& alias_budget_;
  SourceDocument& document_;
  std::map<std::string, Anchor, std::less<>> anchors_;
  DocumentBuilder cells_;
  // The children so far of each map and list that is not closed yet.
  std::vector<Cell> pending_;
  std::vector<WrittenKey> written_;
  std::vector<std::variant<std::string_view, size_t>>
      trail_;  // The key or index at each level above the current value.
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
    SourceDocument document{.text = *plain, .start = {first_line, 1}};
    YamlParser(options, alias_budget, document).Build();
    return true;
  } catch (const SyntaxError& error) {
    return error.position.line > line;
  }
}

}  // namespace

void ParseYamlDocument(const ReadOptions& options, size_t& alias_budget, SourceDocument& document) {
  const int first_line = document.line = document.start.line;
  try {
    YamlParser(options, alias_budget, document).Build();
  } catch (const SyntaxError& error) {
    document.value = NullDocument();
    document.repeated_keys.clear();
    document.error = FailsForBraces(document.text, first_line, error.position.line, options, alias_budget)
                         ? ExplainBraces(document.text, first_line, error)
                         : ExplainSyntaxError(document.text, first_line, error);
  }
}

}  // namespace jobgate
