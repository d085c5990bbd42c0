#include "lint/input/file_context.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "engine/catalog.h"
#include "kube/store/cluster_types.h"
#include "lint/input/objects.h"

namespace jobgate {
namespace {

// This is far cheaper than parsing the text.
bool MentionsKindOf(std::string_view text, std::span<const StoredType> types) {
  for (size_t at = text.find("kind"); at != std::string_view::npos; at = text.find("kind", at + 1)) {
    const std::string_view value = text.substr(std::min(text.find_first_not_of("\"': \t\r\n", at + 4), text.size()));
    if (std::ranges::any_of(types, [value](const StoredType& type) { return value.starts_with(type.kind); }))
      return true;
  }
  return false;
}

// Counts the steps up from one file's folder, then the steps down to the other's.
std::pair<int64_t, int64_t> FolderDistance(const Input& from, const Input& to) {
  const auto folder_of = [](const Input& file) {
    std::error_code ignored;
    return std::filesystem::absolute(file.path, ignored).lexically_normal().parent_path();
  };
  const std::filesystem::path start = folder_of(from);
  const std::filesystem::path end = folder_of(to);
  const auto [up, down] = std::mismatch(start.begin(), start.end(), end.begin(), end.end());
  return {std::distance(up, start.end()), std::distance(down, end.end())};
}

}  // namespace

void FileIndex::Index(const Input& file, std::span<const StoredType> types) const {
  std::string text;
  try {
    text = file.Read();
  } catch (const Failure&) {
    return;  // Reported when the file itself is linted.
  }
  if (!MentionsKindOf(text, types)) return;
  for (const SourceDocument& document : ReadDocuments(text)) {
    const Tree tree(document.value);
    ForEachObject(tree.root(), [&](const Field& object) {
      const StoredType* type = FindType(types, object["apiVersion"].text(), object["kind"].text());
      if (type == nullptr) return;
      const auto packed = Pack(*type, object.cell(), file.NamespaceOr(default_namespace_));
      store_.Put(type->resource(), packed);
      std::vector<Definition>& known = definitions_[{type->resource(), packed->namespace_name, packed->name}];
      // Within one file the last wins, as it would with kubectl apply.
      if (!known.empty() && known.back().file == &file) known.pop_back();
      known.push_back({&file, packed});
    });
  }
}

const Store& FileIndex::store() const {
  std::call_once(indexed_, [&] {
    std::vector<StoredType> types = LookedUpTypes(*catalog_);
    std::ranges::copy(NamedOnlyTypes(), std::back_inserter(types));
    for (const Input& file : files_) Index(file, types);
  });
  return store_;
}

std::span<const FileIndex::Definition> FileIndex::DefinitionsOf(const ObjectKey& key) const {
  if (!store().FindStored(key)) return {};
  return definitions_.at({std::string(key.resource), std::string(key.namespace_name), std::string(key.name)});
}

std::shared_ptr<const StoredObject> FileContext::Nearest(const ObjectKey& key) const {
  using Definition = FileIndex::Definition;
  const std::span<const Definition> all = index_->DefinitionsOf(key);
  if (all.empty()) return nullptr;
  const auto differs_from = [](const Definition& one) {
    return [&one](const Definition& other) { return other.object->text != one.object->text; };
  };
  if (std::ranges::none_of(all, differs_from(all.front()))) return all.front().object;

  std::vector<Definition> nearest;
  std::pair<int64_t, int64_t> least(INT64_MAX, 0);
  for (const Definition& definition : all) {
    const auto distance = FolderDistance(*from_, *definition.file);
    if (distance < least) nearest.clear();
    least = std::min(least, distance);
    if (distance == least && std::ranges::all_of(nearest, differs_from(definition))) nearest.push_back(definition);
  }
  const Definition& chosen = nearest[choice_ % nearest.size()];
  const bool tied = nearest.size() > 1;
  const Definition& rival =
      *std::ranges::find_if(tied ? std::span<const Definition>(nearest) : all, differs_from(chosen));
  conflicts_.ties = std::max(conflicts_.ties, nearest.size());
  conflicts_.notes.insert(fmt::format("{} {} is in both {} and {}, and they differ; the first was taken, since {}",
                                      chosen.object->Parse().value("kind", ""), Quote(key.name), chosen.file->name(),
                                      rival.file->name(),
                                      tied ? "neither is nearer and no other is stricter" : "it is nearer"));
  return chosen.object;
}

Lookup FileContext::Find(const ObjectKey& key) const {
  const std::shared_ptr<const StoredObject> stored = Nearest(key);
  return stored ? Lookup{.object = stored->Shared()} : ForwardingContext::Find(key);
}

Listing FileContext::List(std::string_view resource, std::string_view namespace_name) const {
  Listing outer = ForwardingContext::List(resource, namespace_name);
  Listing own = index_->store().List(resource, namespace_name);
  if (own.objects.empty()) return outer;
  for (auto& object : own.objects) object = Nearest({resource, object->namespace_name, object->name});
  const auto name_of = [](const auto& object) { return std::tie(object->namespace_name, object->name); };
  Listing both{.complete = outer.complete};
  std::ranges::set_union(own.objects, outer.objects, std::back_inserter(both.objects), {}, name_of, name_of);
  return both;
}

std::shared_ptr<const Digest> FileContext::DigestOf(std::string_view resource, Digest::Maker make) const {
  const std::shared_ptr<const Digest> outer = ForwardingContext::DigestOf(resource, make);
  return index_->store().SizeOf(resource).objects == 0 ? outer : make(List(resource, {}), outer.get());
}

FileContext::Conflicts FileContext::TakeConflicts() { return std::exchange(conflicts_, {}); }

}  // namespace jobgate
