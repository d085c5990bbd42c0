#include "lint/fix/splice.h"

#include <algorithm>
#include <map>
#include <optional>

#include "base/text.h"
#include "document/yaml/syntax.h"
#include "lint/input/objects.h"

namespace jobgate {
namespace {

using Steps = std::span<const Path::Step>;

// A splice, and what it should do to the document's value.
struct PlannedSplice {
  Splice splice;
  Path path;
  Json value;  // The field's new value, or its new key.
  bool renames = false;
};

// `quote` is the style to keep, if the value allows it.
std::string SpellScalar(const Json& value, char quote) {
  if (!value.is_string()) return DumpJson(value);
  const auto& text = value.get_ref<const std::string&>();
  const auto harmless = [](char c) { return IsAsciiAlphanumeric(c) || c == '-' || c == '_' || c == '.' || c == '/'; };
  if (quote == '"' || text.empty() || !std::ranges::all_of(text, harmless)) return DumpJson(value);
  if (quote == '\'') return "'" + text + "'";
  const bool stays_text =
      IsAsciiAlphanumeric(text[0]) && !ResolveScalar(text, Dialect::kKubectl) && !ResolveScalar(text, Dialect::kPyYaml);
  return stays_text ? text : DumpJson(value);
}

// Writes "a: {b: 1}".
std::string SpellFlowMember(Steps keys, const Json& value, char quote) {
  const std::string key = SpellScalar(std::get<std::string>(keys[0]), quote) + ": ";
  return keys.size() == 1 ? key + SpellScalar(value, quote)
                          : key + "{" + SpellFlowMember(keys.subspan(1), value, quote) + "}";
}

// Returns the value at `path`, and makes the maps on the way to it.
Json& ReachValue(Json& root, const Path& path) {
  Json* at = &root;
  for (const Path::Step& step : path.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    at = key != nullptr ? &(*at)[*key] : &(*at)[std::get<size_t>(step)];
  }
  return *at;
}

class SplicePlanner {
 public:
  SplicePlanner(std::string_view text, const YamlNode& root, const Cell& value)
      : text_(text), root_(root), value_(value) {}

  std::optional<PlannedSplice> Plan(const PlacedEdit& placed) const {
    const auto& [path, edit] = placed;
    const std::optional<Reached> reached = Reach(path);
    if (!reached || path.empty()) return std::nullopt;
    if (edit.action == FieldEdit::Action::kRename) return PlanRename(*reached, path, edit);
    if (ValueAt(value_, path).ToJson() != edit.from) return std::nullopt;
    if (edit.from.is_null()) return Planned(Add(*reached, edit.to), path, edit.to);

    const YamlNode& scalar = *reached->value;
    if (!reached->rest.empty()) return std::nullopt;
    if (edit.action == FieldEdit::Action::kQuote) {
      return Planned(Replace(scalar, DumpJson(scalar.text)), path, scalar.text);
    }
    return Planned(Replace(scalar, SpellScalar(edit.to, scalar.quote)), path, edit.to);
  }

 private:
  // The last value that is written on the way to a path.
  struct Reached {
    const YamlNode* value = nullptr;
    const YamlNode* key = nullptr;  // Null for a list item and for the root.
    Steps rest;
  };

  static std::optional<PlannedSplice> Planned(std::optional<Splice> splice, const Path& path, Json value,
                                              bool renames = false) {
    if (!splice) return std::nullopt;
    return PlannedSplice{std::move(*splice), path, std::move(value), renames};
  }

  // Returns nothing if an alias shares a map or a list on the way.
  std::optional<Reached> Reach(const Path& path) const {
    Reached at{.value = &root_, .rest = path.steps()};
    for (; !at.rest.empty(); at.rest = at.rest.subspan(1)) {
      if (at.value->shared || at.value->type == YamlNode::Type::kAlias) return std::nullopt;
      const std::vector<YamlNode>& children = at.value->children;
      if (const auto* item = std::get_if<size_t>(&at.rest.front())) {
        if (at.value->type != YamlNode::Type::kList || *item >= children.size()) return std::nullopt;
        at.key = nullptr;
        at.value = &children[*item];
        continue;
      }
      if (at.value->type != YamlNode::Type::kMap) break;
      const YamlNode* key = FindKey(*at.value, std::get<std::string>(at.rest.front()));
      if (key == nullptr) break;
      at.key = key;
      at.value = key + 1;
    }
    return at;
  }

  // Returns null if the map lacks the key. Of two equal keys the last counts.
  const YamlNode* FindKey(const YamlNode& map, std::string_view name) const {
    const auto [entry, is_new] = keys_.try_emplace(&map);
    for (size_t i = 0; is_new && i < map.children.size(); i += 2)
      entry->second[map.children[i].text] = &map.children[i];
    const auto found = entry->second.find(name);
    return found == entry->second.end() ? nullptr : found->second;
  }

  std::optional<PlannedSplice> PlanRename(const Reached& reached, const Path& path, const FieldEdit& edit) const {
    if (!reached.rest.empty() || reached.key == nullptr || edit.from != reached.key->text) return std::nullopt;
    if (ValueAt(value_, path.parent()).Find(edit.to.get<std::string>()) != nullptr) return std::nullopt;
    return Planned(Replace(*reached.key, SpellScalar(edit.to, reached.key->quote)), path, edit.to, true);
  }

  std::optional<Splice> Replace(const YamlNode& scalar, std::string text) const {
    if (scalar.type != YamlNode::Type::kScalar || !scalar.anchor.empty() || !scalar.tag.empty() || scalar.quote == '|')
      return std::nullopt;
    const std::string_view written = text_.substr(scalar.begin, scalar.end - scalar.begin);
    if (written.find_first_of("\r\n") != std::string_view::npos) return std::nullopt;
    return Splice{scalar.begin, scalar.end - scalar.begin, std::move(text)};
  }

  std::optional<Splice> Add(const Reached& reached, const Json& value) const {
    const YamlNode& parent = *reached.value;
    const auto is_key = [](const Path::Step& step) { return std::holds_alternative<std::string>(step); };
    if (parent.shared || !std::ranges::all_of(reached.rest, is_key)) return std::nullopt;
    const char quote = reached.key != nullptr && parent.flow ? reached.key->quote : '\0';
    if (parent.type == YamlNode::Type::kMap && !reached.rest.empty()) {
      if (parent.flow) return AddToFlowMap(parent, SpellFlowMember(reached.rest, value, quote));
      return AddLines(parent.end, IndentOf(parent.children[0]), IndentStep(parent), reached.rest, value);
    }
    // What is left is a null, which is either spelt out or an empty place after a colon.
    if (parent.begin != parent.end || parent.flow || reached.rest.empty()) {
      const std::string text =
          reached.rest.empty() ? SpellScalar(value, quote) : "{" + SpellFlowMember(reached.rest, value, quote) + "}";
      return Replace(parent, parent.begin == parent.end ? " " + text : text);
    }
    if (reached.key == nullptr) return std::nullopt;
    return AddLines(parent.end, IndentOf(*reached.key) + kUsualStep, kUsualStep, reached.rest, value);
  }

  Splice AddToFlowMap(const YamlNode& map, const std::string& member) const {
    if (map.children.empty()) return {map.end - 1, 0, member};
    const size_t last_key = map.children[map.children.size() - 2].begin;
    const size_t before = text_.find_last_not_of(" \t", last_key - 1);
    const bool on_own_lines = text_[before] == '\n' || text_[before] == '\r';
    const std::string gap =
        on_own_lines ? LineEndingAt(last_key) + std::string(text_.substr(before + 1, last_key - before - 1)) : " ";
    return {map.children.back().end, 0, "," + gap + member};
  }

  // The lines go after the one that `offset` is on, so that its comment stays with it.
  Splice AddLines(size_t offset, size_t indent, size_t step, Steps keys, const Json& value) const {
    std::string text;
    for (const Path::Step& key : keys) {
      text += LineEndingAt(offset) + std::string(indent, ' ') + SpellScalar(std::get<std::string>(key), 0) + ":";
      indent += step;
    }
    return {std::min(text_.find_first_of("\r\n", offset), text_.size()), 0, text + " " + SpellScalar(value, 0)};
  }

  // Returns the ending of the line above, since the last line may have none.
  std::string LineEndingAt(size_t offset) const {
    const size_t at = text_.find_last_of("\r\n", offset == 0 ? 0 : offset - 1);
    if (at == std::string_view::npos) return "\n";
    return text_[at] == '\r' ? "\r" : at > 0 && text_[at - 1] == '\r' ? "\r\n" : "\n";
  }

  static size_t IndentOf(const YamlNode& key) { return key.position.column - 1; }

  // Returns how far the maps in a block map are indented.
  static size_t IndentStep(const YamlNode& map) {
    for (const YamlNode& child : map.children) {
      if (child.type == YamlNode::Type::kMap && !child.flow)
        return IndentOf(child.children[0]) - IndentOf(map.children[0]);
    }
    return kUsualStep;
  }

  static constexpr size_t kUsualStep = 2;

  std::string_view text_;
  const YamlNode& root_;
  const Cell& value_;
  mutable std::map<const YamlNode*, std::map<std::string_view, const YamlNode*>>
      keys_;  // It indexes the searched maps.
};

Path RenamedPath(const PlannedSplice& planned) { return planned.path.parent() / planned.value.get<std::string>(); }

// Two keys that would get one name leave the choice open. Of two splices at one place, the second has to wait.
void DropClashes(std::vector<PlannedSplice>& plan) {
  std::ranges::stable_sort(plan, {}, [](const PlannedSplice& planned) { return planned.splice.offset; });
  const auto same_place = [](const auto& one, const auto& other) { return one.splice.offset == other.splice.offset; };
  plan.erase(std::unique(plan.begin(), plan.end(), same_place), plan.end());
  std::map<Path, int> claims;
  for (const PlannedSplice& planned : plan) {
    if (planned.renames) ++claims[RenamedPath(planned)];
  }
  std::erase_if(plan,
                [&](const PlannedSplice& planned) { return planned.renames && claims[RenamedPath(planned)] > 1; });
}

Json IntendedValue(Json value, const std::vector<const PlannedSplice*>& plan) {
  // This goes from the end, so that a field is changed before the key above it gets a new name.
  for (auto next = plan.rbegin(); next != plan.rend(); ++next) {
    const PlannedSplice& planned = **next;
    if (!planned.renames) {
      ReachValue(value, planned.path) = planned.value;
      continue;
    }
    Json& map = ReachValue(value, planned.path.parent());
    const auto& old_key = std::get<std::string>(planned.path.steps().back());
    map[planned.value.get<std::string>()] = std::move(map[old_key]);
    map.erase(old_key);
  }
  return value;
}

// Keeps the splices after which the text reads as intended.
class SpliceChecker {
 public:
  SpliceChecker(std::string_view text, Dialect dialect, const Cell& value)
      : text_(text), dialect_(dialect), value_(value) {}

  // Tries all at once, and then by halves, since each attempt parses the whole document.
  void Try(std::span<const PlannedSplice> plan) {
    if (plan.empty() || attempts_left_-- <= 0) return;
    for (const PlannedSplice& planned : plan) kept_.push_back(&planned);
    if (ReadsAsIntended()) return;
    kept_.resize(kept_.size() - plan.size());
    if (plan.size() == 1) return;
    Try(plan.first(plan.size() / 2));
    Try(plan.subspan(plan.size() / 2));
  }

  std::vector<Splice> splices() const {
    std::vector<Splice> splices;
    splices.reserve(kept_.size());
    for (const PlannedSplice* planned : kept_) splices.push_back(planned->splice);
    return splices;
  }

 private:
  bool ReadsAsIntended() const {
    const std::string changed = ApplySplices(text_, splices());
    const std::vector<SourceDocument> again = ReadDocuments(changed, {.dialect = dialect_});
    try {
      return again.size() == 1 && !again[0].error &&
             DumpJson(*again[0].value) == DumpJson(IntendedValue(value_.ToJson(), kept_));
    } catch (const Json::type_error&) {
      return false;  // The path leads through a scalar or a list.
    }
  }

  std::string_view text_;
  Dialect dialect_;
  const Cell& value_;
  std::vector<const PlannedSplice*> kept_;
  int attempts_left_ = 100;
};

}  // namespace

std::vector<Splice> PlanSplices(std::string_view document, Dialect dialect, std::span<const PlacedEdit> edits) {
  const std::vector<SourceDocument> read = ReadDocuments(document, {.dialect = dialect});
  const SyntaxTree tree(document, dialect);
  if (read.size() != 1 || read[0].error || tree.root() == nullptr) return {};
  const SplicePlanner planner(document, *tree.root(), *read[0].value);
  std::vector<PlannedSplice> plan;
  for (const PlacedEdit& edit : edits) {
    if (std::optional<PlannedSplice> planned = planner.Plan(edit)) plan.push_back(std::move(*planned));
  }
  DropClashes(plan);
  SpliceChecker checker(document, dialect, *read[0].value);
  checker.Try(plan);
  return checker.splices();
}

std::string ApplySplices(std::string_view text, std::span<const Splice> splices) {
  std::string changed;
  size_t copied = 0;
  for (const Splice& splice : splices) {
    changed.append(text.substr(copied, splice.offset - copied)).append(splice.text);
    copied = splice.offset + splice.length;
  }
  return changed.append(text.substr(copied));
}

}  // namespace jobgate
