#include "validate/pod/pod_rules.h"

namespace jobgate {

RuleList PodRules() { return Gather({}); }

}  // namespace jobgate
