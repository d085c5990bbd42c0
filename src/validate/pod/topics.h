#pragma once

#include "job/rule.h"

namespace jobgate::pod {

RuleTable MetadataRules();
RuleTable SpecRules();
RuleTable ContainerRules();
RuleTable PortRules();
RuleTable EnvRules();
RuleTable CredentialRules();
RuleTable ResourceRules();
RuleTable ResourceWarningRules();
RuleTable ResourceClaimRules();
RuleTable VolumeRules();
RuleTable MountRules();
RuleTable ProbeRules();
RuleTable SecurityRules();
RuleTable OsRules();
RuleTable SchedulingRules();
RuleTable AffinityRules();
RuleTable DnsRules();
RuleTable NewerFieldRules();
RuleTable FeatureGateRules();

}  // namespace jobgate::pod
