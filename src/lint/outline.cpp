#include "lint/outline.h"

#include <algorithm>
#include <tuple>

#include "base/json.h"
#include "base/text.h"

namespace jobgate {
namespace {

std::string_view Unquoted(std::string_view text) {
  const bool quoted = text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0];
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// Returns the offset of the colon that ends the key of this line, or npos if it has no key.
size_t FindKeyEnd(std::string_view line) {
  if (line.starts_with("{{")) {
    // This may be a key that the template fills in, as opposed to an action such as {{- if }}.
    const size_t end = line.find("}}");
    return end != line.npos && line.substr(end + 2).starts_with(':') ? end + 2 : line.npos;
  }
  const size_t colon = line.find(": ");
  return colon == line.npos && line.ends_with(':') ? line.size() - 1 : colon;
}

// Returns 2 if the template's value is the rendered one, 1 if it may have become that, and 0 if it cannot.
int ValueLikeness(std::string_view value, std::string_view rendered_line) {
  const std::string_view line = Trim(rendered_line);
  const size_t colon = FindKeyEnd(line);
  const std::string_view rendered = colon == std::string_view::npos ? "" : Unquoted(Trim(line.substr(colon + 1)));
  if (value == rendered) return 2;
  const size_t open = value.find("{{");
  return open != std::string_view::npos && rendered.starts_with(value.substr(0, open)) ? 1 : 0;
}

}  // namespace

struct Outline::Match {
  bool same_kind = false;
  size_t name_length = 0;  // Kustomize may put a prefix and a suffix around the name.
  size_t depth = 0;
  int value_likeness = 0;
  int same_steps = 0;  // A loop or a patch can move list items, and a template can fill in keys.
  Position position{1, 1};

  auto rank() const { return std::tie(same_kind, name_length, depth, value_likeness, same_steps); }
};

Outline::Outline(std::string_view text) {
  std::vector<Entry*> open;
  int number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    ++number;
    if (line.starts_with("---") || open.empty()) open = {&documents_.emplace_back()};
    if (!line.starts_with("---") && !Trim(line).empty() && !Trim(line).starts_with('#')) AddLine(line, number, open);
  }
}

void Outline::AddLine(std::string_view line, int number, std::vector<Entry*>& open) {
  for (std::string_view rest = Trim(line); !rest.empty() && open.size() <= kMaxNestingDepth;
       rest = Trim(rest.substr(1))) {
    const bool is_item = rest == "-" || rest.starts_with("- ");
    const size_t colon = is_item ? 0 : FindKeyEnd(rest);
    if (colon == std::string_view::npos) return;
    const Position position{number, static_cast<int>(rest.data() - line.data()) + 1};
    // The items of a list need not be indented under its key.
    const auto ends_here = [&](const Entry& entry) {
      const bool is_its_key = is_item && std::holds_alternative<std::string>(entry.step);
      return entry.position.column > position.column || (entry.position.column == position.column && !is_its_key);
    };
    while (open.size() > 1 && ends_here(*open.back())) open.pop_back();
    std::vector<Entry>& siblings = open.back()->children;
    if (is_item) {
      siblings.push_back({siblings.size(), position});
    } else {
      siblings.push_back({std::string(Unquoted(rest.substr(0, colon))), position,
                          std::string(Unquoted(Trim(rest.substr(colon + 1))))});
    }
    open.push_back(&siblings.back());
    if (!is_item) return;
  }
}

std::string_view Outline::ValueOf(const Entry& map, std::initializer_list<std::string_view> keys) {
  const Entry* at = &map;
  for (const std::string_view key : keys) {
    const auto found = std::ranges::find(at->children, Path::Step(std::string(key)), &Entry::step);
    if (found == at->children.end()) return {};
    at = &*found;
  }
  return at->value;
}

void Outline::Search(const Entry& entry, const Sought& field, Match so_far, Match& best) {
  if (so_far.rank() > best.rank()) best = so_far;
  if (so_far.depth == field.path.steps().size()) return;
  const Path::Step& step = field.path.steps()[so_far.depth];
  for (const Entry& child : entry.children) {
    const auto* key = std::get_if<std::string>(&child.step);
    const bool is_open = key == nullptr || key->find("{{") != std::string::npos;
    if (child.step != step && (child.step.index() != step.index() || !is_open)) continue;
    Match deeper = so_far;
    ++deeper.depth;
    deeper.value_likeness = ValueLikeness(child.value, field.rendered_line);
    deeper.same_steps += child.step == step ? 1 : 0;
    deeper.position = child.position;
    Search(child, field, deeper, best);
  }
}

Position Outline::Locate(const Sought& field) const {
  Match best;
  for (const Entry& document : documents_) {
    if (document.children.empty()) continue;
    const std::string_view name = ValueOf(document, {"metadata", "name"});
    Search(document, field,
           {.same_kind = ValueOf(document, {"kind"}) == field.kind,
            .name_length = field.name.find(name) != std::string_view::npos ? name.size() : 0,
            .position = document.children[0].position},
           best);
  }
  return best.position;
}

}  // namespace jobgate
