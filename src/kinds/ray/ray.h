#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "job/kind/kind.h"
#include "kinds/ray/view.h"

namespace jobgate {

// ray.io/v1 RayJob, RayCluster and RayService.
std::vector<const Kind*> RayKinds();

namespace ray {

// These hold for all three kinds.
RuleTable ObjectRules();
RuleTable GroupRules();
RuleTable OptionRules();
RuleTable PortRules();
// These hold for a RayJob, but for the last, which holds for a RayService.
RuleTable JobRules();
RuleTable DeletionRules();
RuleTable ServiceRules();

const Lifecycle& LifecycleOf(Holder holder);

// Whether Kueue would refuse the object if it had Kueue's queue label.
bool KueueWouldRefuse(const View& view);

// Reports `feature` unless the cluster's rayVersion is 2.`minor_needed` or later.
void RequireRayVersion(const View& view, int64_t minor_needed, std::string_view feature, Findings& out);
// Reports `field` if it is there. `other` is what rules it out, as in "SidecarMode".
void RefuseBeside(const Field& field, std::string_view other, Findings& out);
// Reports a string that is not a YAML map.
void CheckEmbeddedYaml(const Field& field, Findings& out);

}  // namespace ray
}  // namespace jobgate
