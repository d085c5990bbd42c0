#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "policy/load.h"

namespace jobgate {

// The policy in force in a server: its files, and the cluster's objects. Threads may share it; only one calls Reload.
class PolicyStore {
 public:
  enum class Outcome { kUnchanged, kLoaded, kBroken };
  struct Reloaded {
    Outcome outcome = Outcome::kUnchanged;
    std::string error;
  };

  // An empty `path` means no policy. Throws Failure if the first load fails.
  PolicyStore(std::string path, const PolicyVocabulary& vocabulary);

  // Never null, and unaffected by later reloads.
  std::shared_ptr<const PolicySet> Current() const;

  // Reads the files again and compares their content, so a swapped symlink is seen as any edit is. A broken policy
  // is reported once, and leaves the last good one in force.
  Reloaded Reload();

  // Current() is loading from now until SetObjects.
  void AwaitObjects();
  // Replaces the policies and the kinds that come from the cluster.
  void SetObjects(std::vector<std::shared_ptr<const Policy>> objects, std::vector<KindDeclaration> kinds = {});
  // `on_change` gets each new Current(), in order, starting with this one.
  void Subscribe(std::function<void(std::shared_ptr<const PolicySet>)> on_change);

  // What a policy object may name: the kinds that the files declare too.
  PolicyVocabulary vocabulary() const;

 private:
  // The caller holds `change_mutex_`.
  void Publish();

  std::string path_;
  const PolicyVocabulary* vocabulary_;
  std::vector<PolicyFile> files_;
  std::string last_error_;
  mutable std::mutex change_mutex_;
  PolicySet from_files_;
  std::vector<std::shared_ptr<const Policy>> objects_;
  std::vector<KindDeclaration> object_kinds_;
  bool loading_ = false;
  std::function<void(std::shared_ptr<const PolicySet>)> on_change_;
  mutable std::mutex mutex_;  // For `current_`.
  std::shared_ptr<const PolicySet> current_;
};

}  // namespace jobgate
