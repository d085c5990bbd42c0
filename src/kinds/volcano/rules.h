#pragma once

#include "job/rule.h"

namespace jobgate::volcano {

RuleTable TaskRules();
RuleTable NameRules();
RuleTable QueueRules();
RuleTable DependencyRules();
RuleTable PolicyRules();
RuleTable PluginRules();
RuleTable VolumeRules();
RuleTable UpdateRules();
RuleTable ScaleRules();

}  // namespace jobgate::volcano
