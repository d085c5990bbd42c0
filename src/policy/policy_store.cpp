#include "policy/policy_store.h"

#include "document/failure.h"

namespace jobgate {

PolicyStore::PolicyStore(std::string path, const PolicyVocabulary& vocabulary)
    : path_(std::move(path)), vocabulary_(&vocabulary) {
  if (!path_.empty()) files_ = ReadPolicyFiles(path_);
  current_ = std::make_shared<const PolicySet>(ParsePolicies(files_, vocabulary));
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
    auto loaded = std::make_shared<const PolicySet>(ParsePolicies(files, *vocabulary_));
    files_ = std::move(files);
    last_error_.clear();
    const std::lock_guard lock(mutex_);
    current_ = std::move(loaded);
    return {.outcome = Outcome::kLoaded};
  } catch (const Failure& failure) {
    if (last_error_ == failure.what()) return {};
    last_error_ = failure.what();
    return {.outcome = Outcome::kBroken, .error = last_error_};
  }
}

}  // namespace jobgate
