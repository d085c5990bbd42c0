#include "kube/store/snapshot.h"

#include <algorithm>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "kube/quantity.h"
#include "kube/store/autoscaler_status.h"
#include "kube/store/cluster_types.h"
#include "kube/store/forbidden.h"

namespace jobgate {
namespace {

class SnapshotReader {
 public:
  SnapshotReader(std::string_view text, std::string_view file_name, std::span<const StoredType> types, Store& store,
                 SnapshotNotes& notes)
      : text_(text), file_name_(file_name), types_(types), store_(&store), notes_(&notes) {}

  void Read() {
    const std::vector<SourceDocument> documents = ReadDocuments(text_, {.notes_repeated_keys = false});
    if (documents.empty()) throw Failure(fmt::format("{}:1: the snapshot is empty", Printable(file_name_)));
    for (const SourceDocument& document : documents) {
      if (const auto& error = document.error) Fail(error->position.line, error->message);
      const Tree tree(document.value);
      const Field root = tree.root();
      if (root["kind"].text() == "Snapshot") {
        ReadDeclared(root);
      } else if (root["kind"].text().ends_with("List")) {
        ReadPlainList(root);
      } else {
        ReadObject(root, {});
      }
      ++document_index_;
    }
  }

 private:
  [[noreturn]] void Fail(int line, std::string_view message) const {
    throw Failure(fmt::format("{}:{}: {}", Printable(file_name_), line, message));
  }

  [[noreturn]] void Fail(const Field& field, std::string_view message) const {
    const SourceDocument document = std::move(ReadDocuments(text_).at(document_index_));
    const Path path = field.path();
    Fail(path.empty() ? document.line : document.syntax.Locate(path).line,
         path.empty() ? std::string(message) : fmt::format("{}: {}", Printable(path.str()), message));
  }

  std::vector<std::string> ReadNames(const Field& list) const {
    if (list && !list.is_array()) Fail(list, "must be a list of names, and is " + Show(list));
    for (const Field item : list.items()) {
      if (item.text().empty()) Fail(item, "must be a name, and is " + Show(item));
    }
    return ReadStrings(list);
  }

  Field ItemsOf(const Field& list) const {
    const Field items = list["items"];
    if (items && !items.is_array()) Fail(items, "must be a list of objects, and is " + Show(items));
    return items;
  }

  void ReadDeclared(const Field& root) {
    static constexpr std::string_view kFields[] = {"apiVersion",        "kind",       "metadata",
                                                   "complete",          "namespaces", "items",
                                                   "kubernetesVersion", "forbidden",  "takenAt"};
    if (root["apiVersion"].text() != kSnapshotVersion) {
      Fail(root["apiVersion"], fmt::format("must be {}, and is {}", kSnapshotVersion, Show(root["apiVersion"])));
    }
    for (const auto [key, value] : root.members()) {
      if (!Contains(kFields, key)) Fail(value, "a Snapshot has no such field; " + SuggestOneOf(key, kFields));
    }
    if (const Field version = root["kubernetesVersion"]) {
      const std::optional<int> minor = ParseKubernetesMinor(version.text());
      if (!minor) Fail(version, "must be a version in quotes, such as \"1.34\", and is " + Show(version));
      store_->Put(kStoredVersion, VersionObject(*minor));
    }
    if (const Field taken = root["takenAt"]) {
      const std::optional<Time> time = ParseTime(taken.text());
      if (!time) Fail(taken, "must be a time, such as \"2026-01-02T15:04:05Z\", and is " + Show(taken));
      store_->SetNow(*time);
    }
    const std::vector<std::string> complete = ReadNames(root["complete"]);
    const std::vector<std::string> namespaces =
        root["namespaces"] ? ReadNames(root["namespaces"]) : std::vector<std::string>{""};
    notes_->complete.insert(complete.begin(), complete.end());
    notes_->namespaces.insert(namespaces.begin(), namespaces.end());
    for (std::string& resource : ReadNames(root["forbidden"])) {
      NoteForbidden(*store_, resource);
      notes_->forbidden.insert(std::move(resource));
    }
    // Without its items, a file that was cut short would say that nothing exists.
    if (!root["items"] && !root["items"].is_null()) Fail(root, "the Snapshot has no items; write items: [] for none");
    for (const Field item : ItemsOf(root).items()) ReadObject(item, {});
    for (const StoredType& type : types_) {
      const std::string resource = type.resource();
      if (std::ranges::find(complete, resource) == complete.end() || unread_.contains(resource)) continue;
      if (resource == kNamespaces && root["namespaces"]) continue;  // Other namespaces are unknown.
      if (!type.namespaced) store_->MarkComplete(resource);
      for (const std::string& namespace_name : namespaces) store_->MarkComplete(resource, namespace_name);
    }
  }

  void ReadPlainList(const Field& list) {
    std::set<const StoredType*> types;
    std::set<std::string_view> namespaces;
    for (const Field item : ItemsOf(list).items()) {
      if (const StoredType* type = ReadObject(item, list)) types.insert(type);
      if (const Field named = item["metadata"]["namespace"]; !named.text().empty()) namespaces.insert(named.text());
    }
    for (const StoredType* type : types) {
      if (unread_.contains(type->resource())) continue;
      if (!type->namespaced) store_->MarkComplete(type->resource());
      for (const std::string_view name : namespaces) store_->MarkComplete(type->resource(), name);
    }
  }

  // The items of a NodeList need not say what they are.
  const StoredType* ReadObject(const Field& object, const Field& list) {
    if (!object.is_object()) Fail(object, "expected a Snapshot or Kubernetes objects, and found " + Show(object));
    std::string_view kind = object["kind"].text();
    std::string_view api_version = object["apiVersion"].text();
    if (kind.empty() && api_version.empty() && list) {
      kind = list["kind"].text().substr(0, list["kind"].text().rfind("List"));
      api_version = list["apiVersion"].text();
    }
    if (kind.empty() || api_version.empty()) Fail(object, "an object needs an apiVersion and a kind");
    if (kind == kCrdType.kind && object["metadata"]["name"].is_string()) {
      store_->Put(kStoredCrd, object.cell());
      notes_->crds[std::string(object["metadata"]["name"].text())] = object.ToJson();
    }
    if (IsAutoscalerStatus(object)) store_->Put(kStoredAutoscalerStatus, TrimAutoscalerStatus(object));
    const StoredType* type = FindType(types_, api_version, kind);
    if (type == nullptr) {
      NoteOtherVersion(api_version, kind);
      return nullptr;
    }
    if (object["metadata"]["name"].text().empty()) Fail(object, fmt::format("this {} has no metadata.name", kind));
    CheckShape(object, kind);
    store_->Put(*type, object.cell(), "default");
    return type;
  }

  void ExpectMap(const Field& map) const {
    if (map && !map.is_object()) Fail(map, "must be a map, and is " + Show(map));
  }

  void ExpectList(const Field& list) const {
    if (list && !list.is_array()) Fail(list, "must be a list, and is " + Show(list));
  }

  void ExpectAmounts(const Field& amounts) const {
    ExpectMap(amounts);
    for (const auto [resource, amount] : amounts.members()) {
      if (!Quantity::Read(amount)) Fail(amount, "must be a quantity, such as 8 or 64Gi, and is " + Show(amount));
    }
  }

  // The rules take what they cannot read to be missing, so a slip here would become a finding about a sound job.
  void CheckShape(const Field& object, std::string_view kind) const {
    if (!Contains({"Namespace", "Node", "ResourceQuota", "LimitRange"}, kind)) return;
    const Field labels = object["metadata"]["labels"];
    const Field spec = object["spec"];
    for (const Field& map : {labels, spec, object["status"]}) ExpectMap(map);
    for (const auto [key, value] : labels.members()) {
      if (value && !value.is_string()) Fail(value, "must be text in quotes, and is " + Show(value));
    }
    for (const Field& amounts : {object["status"]["allocatable"], object["status"]["capacity"], spec["hard"]}) {
      ExpectAmounts(amounts);
    }
    for (const char* key : {"taints", "limits", "scopes"}) ExpectList(spec[key]);
    for (const Field item : spec["limits"].items()) {
      for (const char* key : {"min", "max", "default", "defaultRequest"}) ExpectAmounts(item[key]);
    }
  }

  // An object in a version that jobgate cannot read is there all the same, so its resource is not complete.
  void NoteOtherVersion(std::string_view api_version, std::string_view kind) {
    for (const StoredType& type : types_) {
      if (type.kind == kind && api_version.starts_with(std::string(type.group) + "/")) unread_.insert(type.resource());
    }
  }

  std::string_view text_;
  std::string_view file_name_;
  std::span<const StoredType> types_;
  Store* store_;
  SnapshotNotes* notes_;
  size_t document_index_ = 0;
  std::set<std::string> unread_;
};

}  // namespace

void ReadSnapshot(std::string_view text, std::string_view file_name, std::span<const StoredType> types, Store& store,
                  SnapshotNotes* notes) {
  SnapshotNotes unwanted;
  SnapshotReader(text, file_name, types, store, notes != nullptr ? *notes : unwanted).Read();
}

}  // namespace jobgate
