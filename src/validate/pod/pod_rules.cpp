#include "validate/pod/pod_rules.h"

#include "validate/pod/topics.h"

namespace jobgate {

RuleList PodRules() {
  return JoinRuleTables({pod::MetadataRules(), pod::SpecRules(), pod::ContainerRules(), pod::PortRules(),
                         pod::EnvRules(), pod::CredentialRules(), pod::ResourceRules(), pod::ResourceWarningRules(),
                         pod::ResourceClaimRules(), pod::VolumeRules(), pod::MountRules(), pod::ProbeRules(),
                         pod::SecurityRules(), pod::OsRules(), pod::SchedulingRules(), pod::AffinityRules(),
                         pod::DnsRules(), pod::NewerFieldRules(), pod::FeatureGateRules()});
}

}  // namespace jobgate
