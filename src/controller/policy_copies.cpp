#include "controller/policy_copies.h"

#include <utility>

#include "policy/namespace_policy.h"

namespace jobgate {

PolicyCopies::PolicyCopies(const PolicyKind& kind)
    : type_{{kPolicyGroup, kPolicyVersion, kind.kind, kind.plural, kind.namespaced}, TrimPolicyObject},
      resource_(type_.resource()) {}

void PolicyCopies::BeginList() {
  const std::lock_guard lock(mutex_);
  listed_.emplace();
}

void PolicyCopies::EndList() {
  const std::lock_guard lock(mutex_);
  if (!listed_) return;
  const auto& listed = *listed_;
  for (const auto& stored : store_.List(resource_, {}).objects) {
    if (!listed.contains({stored->namespace_name, stored->name})) Forget(stored->namespace_name, stored->name);
  }
  listed_.reset();
}

void PolicyCopies::Put(const Json& object) {
  const std::shared_ptr<const StoredObject> packed = Pack(type_, object);
  const std::lock_guard lock(mutex_);
  if (listed_) listed_->emplace(packed->namespace_name, packed->name);
  Keep(packed);
}

void PolicyCopies::Keep(const std::shared_ptr<const StoredObject>& packed) {
  store_.Put(resource_, packed);
  if (!type_.namespaced) return;
  std::set<std::string>& names = whole_[packed->namespace_name];
  names.insert(packed->name);
  if (names.size() <= kMaxNamespacePolicies) return;
  const std::string last = std::move(names.extract(std::prev(names.end())).value());
  auto outline = std::make_shared<StoredObject>(StoredObject{.namespace_name = packed->namespace_name, .name = last});
  outline->text =
      DumpJson(OutlineOfPolicyObject(store_.FindStored({resource_, packed->namespace_name, last})->Parse()));
  store_.Put(resource_, std::move(outline));
}

void PolicyCopies::Remove(const Json& object) {
  const Tree tree(object);
  const Field metadata = tree.root()["metadata"];
  const std::lock_guard lock(mutex_);
  Forget(std::string(metadata["namespace"].text()), std::string(metadata["name"].text()));
}

void PolicyCopies::Forget(const std::string& namespace_name, const std::string& name) {
  store_.Remove({resource_, namespace_name, name});
  const auto names = whole_.find(namespace_name);
  if (names != whole_.end() && names->second.erase(name) > 0 && names->second.empty()) whole_.erase(names);
}

PolicyCopies::Objects PolicyCopies::All() const {
  const std::lock_guard lock(mutex_);
  return store_.List(resource_, {}).objects;
}

PolicyCopies::Objects PolicyCopies::Wanted() const {
  Objects wanted;
  if (!type_.namespaced) return wanted;
  const std::lock_guard lock(mutex_);
  const Objects all = store_.List(resource_, {}).objects;
  for (size_t i = 0; i < all.size(); ++i) {
    const std::string& namespace_name = all[i]->namespace_name;
    if (i >= kMaxNamespacePolicies && all[i - kMaxNamespacePolicies]->namespace_name == namespace_name) continue;
    const auto names = whole_.find(namespace_name);
    if (names == whole_.end() || !names->second.contains(all[i]->name)) wanted.push_back(all[i]);
  }
  return wanted;
}

void PolicyCopies::Fill(const std::shared_ptr<const StoredObject>& outline, const Json& object) {
  const std::lock_guard lock(mutex_);
  if (store_.FindStored({resource_, outline->namespace_name, outline->name}) == outline) Keep(Pack(type_, object));
}

}  // namespace jobgate
