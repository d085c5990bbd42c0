#include "diagnose/inventory/routine_events.h"

#include "base/keyed_hash.h"
#include "base/text.h"
#include "diagnose/evidence_types.h"
#include "document/field.h"

namespace jobgate {

void RoutineEvents::NotePod(const Cell& pod) {
  const Tree tree(pod);
  is_well_[KeyedHash()(tree.root()["metadata"]["uid"].text())] = IsWellPod(pod);
}

bool RoutineEvents::IsRoutine(const Cell& event) const {
  const Tree tree(event);
  if (tree.root()["type"].text() != "Normal") return false;
  const std::string_view reason = tree.root()["reason"].text();
  // SuccessfulCreateService stays, since only it shows that a refused Service was made after all.
  if (Contains({"SuccessfulCreate", "SuccessfulCreatePod"}, reason)) return true;
  const auto pod = is_well_.find(KeyedHash()(tree.root()["involvedObject"]["uid"].text()));
  if (pod == is_well_.end()) return false;
  // A pod that still exists shows its node, and one that is well shows when it started.
  return reason == "Scheduled" || (pod->second && Contains({"Pulling", "Pulled", "Created", "Started"}, reason));
}

}  // namespace jobgate
