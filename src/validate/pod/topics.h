#pragma once

#include "job/findings.h"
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

// Makes a Rule's `check` of a check of one pod. A role with no pod spec is for its kind to report.
template <void (*kCheck)(const Role&, Findings&)>
void EachPod(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    if (role.spec) kCheck(role, out);
  }
}

template <void (*kCheck)(const Role&, const Container&, Findings&)>
void EachContainer(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    for (const Container& container : role.containers) kCheck(role, container, out);
  }
}

}  // namespace jobgate::pod
