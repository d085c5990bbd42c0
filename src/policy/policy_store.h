#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "policy/load.h"

namespace jobgate {

// The policy in force in a server. Any thread may call Current; one thread calls Reload.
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

 private:
  std::string path_;
  const PolicyVocabulary* vocabulary_;
  std::vector<PolicyFile> files_;
  std::string last_error_;
  mutable std::mutex mutex_;
  std::shared_ptr<const PolicySet> current_;
};

}  // namespace jobgate
