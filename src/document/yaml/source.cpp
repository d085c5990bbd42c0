#include "document/yaml/source.h"

#include <algorithm>

namespace jobgate {
namespace {

const SourceMap* ChildSource(const SourceMap& parent, const Path::Step& step) {
  if (const auto* index = std::get_if<size_t>(&step)) {
    return *index < parent.items.size() ? &parent.items[*index] : nullptr;
  }
  const auto& key = std::get<std::string>(step);
  const auto found = std::partition_point(parent.members.begin(), parent.members.end(),
                                          [&](const auto& member) { return member.name < key; });
  return found != parent.members.end() && found->name == key ? &found->source : nullptr;
}

}  // namespace

const SourceMap* SourceMap::Find(const Path& path) const {
  const SourceMap* at = this;
  for (const Path::Step& step : path.steps()) {
    at = ChildSource(*at, step);
    if (at == nullptr) break;
  }
  return at;
}

Position SourceMap::Locate(const Path& path) const {
  const SourceMap* at = this;
  for (const Path::Step& step : path.steps()) {
    const SourceMap* child = ChildSource(*at, step);
    if (child == nullptr) break;
    at = child;
  }
  Position position = at->key.line > 0 ? at->key : at->value;
  if (at->is_scalar && at->value.line == position.line && at->value.column >= position.column) {
    position.width = std::max(position.width, at->value.column + at->value.width - position.column);
  }
  return position;
}

}  // namespace jobgate
