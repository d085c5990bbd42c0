#pragma once

#include <unordered_map>

#include "document/cell.h"

namespace jobgate {

// Tells which of a cluster's Events no diagnosis reads. Each pod's start leaves several, so a command that reads all
// jobs would otherwise hold more of those than of anything else.
class RoutineEvents {
 public:
  // Call it for each pod before asking about Events. The Events of a pod that was not noted are all kept.
  void NotePod(const Cell& pod);

  bool IsRoutine(const Cell& event) const;

 private:
  std::unordered_map<size_t, bool> is_well_;  // The key is the KeyedHash of a pod's uid, which is smaller than the uid.
};

}  // namespace jobgate
