#include "policy/policy_store.h"

#include "base/failure.h"
#include "base/text.h"

#include <algorithm>

namespace jobgate {

PolicyStore::PolicyStore(std::string path, const PolicyVocabulary& vocabulary)
    : path_(std::move(path)), vocabulary_(&vocabulary) {
  if (!path_.empty()) files_ = ReadPolicyFiles(path_);
  from_files_ = ParsePolicies(files_, vocabulary);
  Publish();
}

void PolicyStore::Publish() {
  auto next = std::make_shared<PolicySet>(from_files_);
  next->loading = loading_;
  for (const KindDeclaration& declared : object_kinds_) {
    // The files may have come to declare it since the object was read.
    if (std::ranges::count(from_files_.declared_kinds, declared.full_name(), &KindDeclaration::full_name) > 0) continue;
    next->declared_kinds.push_back(declared);
    next->hash = fmt::format("{:016x}", HashText(next->hash, declared.text_hash));
  }
  for (const auto& policy : objects_) {
    next->Add(policy);
    // A new hash makes the controller look at every job again, which a tenant must not be able to cause.
    if (policy->own_namespace.empty()) next->hash = fmt::format("{:016x}", HashText(next->hash, policy->text_hash));
  }
  if (on_change_) on_change_(next);
  const std::lock_guard lock(mutex_);
  current_ = std::move(next);
}

PolicyVocabulary PolicyStore::vocabulary() const {
  PolicyVocabulary vocabulary = *vocabulary_;
  const std::lock_guard lock(change_mutex_);
  for (const KindDeclaration& declared : from_files_.declared_kinds) vocabulary.Add(declared);
  return vocabulary;
}

void PolicyStore::AwaitObjects() {
  const std::lock_guard lock(change_mutex_);
  loading_ = true;
  Publish();
}

void PolicyStore::SetObjects(std::vector<std::shared_ptr<const Policy>> objects, std::vector<KindDeclaration> kinds) {
  const std::lock_guard lock(change_mutex_);
  const auto hash = &KindDeclaration::text_hash;
  if (!loading_ && objects == objects_ && std::ranges::equal(kinds, object_kinds_, {}, hash, hash)) return;
  object_kinds_ = std::move(kinds);
  loading_ = false;
  objects_ = std::move(objects);
  Publish();
}

void PolicyStore::Subscribe(std::function<void(std::shared_ptr<const PolicySet>)> on_change) {
  const std::lock_guard lock(change_mutex_);
  on_change_ = std::move(on_change);
  on_change_(Current());
}

std::shared_ptr<const PolicySet> PolicyStore::Current() const {
  const std::lock_guard lock(mutex_);
  return current_;
}

PolicyStore::Reloaded PolicyStore::Reload() {
  if (path_.empty()) return {};
  try {
    std::vector<PolicyFile> files = ReadPolicyFiles(path_);
    if (files == files_ && last_error_.empty()) return {};
    // A file that is being rewritten in place reads differently the second time.
    if (files != ReadPolicyFiles(path_)) return {};
    PolicySet loaded = ParsePolicies(files, *vocabulary_);
    files_ = std::move(files);
    last_error_.clear();
    const std::lock_guard lock(change_mutex_);
    from_files_ = std::move(loaded);
    Publish();
    return {.outcome = Outcome::kLoaded};
  } catch (const Failure& failure) {
    if (last_error_ == failure.what()) return {};
    last_error_ = failure.what();
    return {.outcome = Outcome::kBroken, .error = last_error_};
  }
}

}  // namespace jobgate
