#include "kube/store/trim.h"

#include <algorithm>

#include "base/text.h"
#include "document/edits.h"
#include "document/field.h"

namespace jobgate {
namespace {

constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

// A TrainJob's lifecycle reads from managedFields whether Trainer or jobgate keeps its jobsStatus.
Json JobsStatusWriters(const Field& managed_fields) {
  Json writers;
  for (const Field entry : managed_fields.items()) {
    if (!entry["fieldsV1"]["f:status"]["f:jobsStatus"]) continue;
    writers.push_back({{"manager", entry["manager"].text()}});
    writers.back()["fieldsV1"]["f:status"]["f:jobsStatus"] = Json::object();
  }
  return writers;
}

Document DropBookkeeping(Document object) {
  static const Path kManagedFieldsPath{"metadata", "managedFields"};
  static const Path kLastAppliedPath = Path{"metadata", "annotations"} / kLastApplied;
  const Tree tree(*object);
  const Field metadata = tree.root()["metadata"];
  if (!metadata["managedFields"] && !metadata["annotations"][kLastApplied]) return object;
  Edits edits(std::move(object));
  if (const Json writers = JobsStatusWriters(metadata["managedFields"]); writers.is_null()) {
    edits.Remove(kManagedFieldsPath);
  } else {
    edits.Impose(kManagedFieldsPath, writers);
  }
  edits.Remove(kLastAppliedPath);
  return edits.result();
}

}  // namespace

Document WithoutBookkeeping(const Cell& object) { return DropBookkeeping(Borrow(object)); }

FieldSet::FieldSet(std::initializer_list<std::string_view> paths) {
  for (const std::string_view path : {"apiVersion", "kind", "metadata.name", "metadata.namespace"}) Add(path);
  for (const std::string_view path : paths) Add(path);
}

void FieldSet::Add(std::string_view path) {
  Branch* branch = &root_;
  for (const std::string_view key : Split(path, '.')) {
    auto place = std::ranges::lower_bound(branch->below, key, {}, &Branch::key);
    if (place == branch->below.end() || place->key != key) place = branch->below.insert(place, {.key = key});
    branch = &*place;
  }
  branch->is_whole = true;
}

// `pending` holds the children of the maps and lists that are not finished yet.
Cell FieldSet::Keep(const Cell& value, const Branch& branch, DocumentBuilder& builder, std::vector<Cell>& pending) {
  const size_t first = pending.size();
  if (value.is_array()) {
    for (const Cell& item : value.children()) pending.push_back(Keep(item, branch, builder, pending));
  } else {
    for (const Branch& below : branch.below) {
      const Cell* member = value.Find(below.key);
      if (member == nullptr || member->is_null()) continue;
      if (below.is_whole) {
        pending.push_back(*member);
      } else if (member->is_structured()) {
        pending.push_back(builder.Member(member->key(), Keep(*member, below, builder, pending)));
      }
    }
  }
  const std::span<const Cell> children = std::span(pending).subspan(first);
  const Cell kept = value.is_array() ? builder.List(children) : builder.Map(children);
  pending.resize(first);
  return kept;
}

Document FieldSet::Of(const Cell& object) const {
  constexpr size_t kUsualCells = 28;
  DocumentBuilder builder(DocumentBuilder::Text::kBorrow, 4 * kUsualCells * sizeof(Cell));
  std::vector<Cell> pending;
  pending.reserve(kUsualCells);
  return builder.Finish(Keep(object.is_object() ? object : kMissingCell, root_, builder, pending));
}

Document KeepFields(const Cell& object, const FieldSet& fields) { return DropBookkeeping(fields.Of(object)); }

Json CopyFields(const Json& object, const FieldSet& fields) {
  const Tree tree(object);
  return KeepFields(tree.root().cell(), fields)->ToJson();
}

}  // namespace jobgate
