#pragma once

#include <string_view>

#include "job/findings.h"
#include "kinds/skypilot/task.h"

namespace jobgate::skypilot {

inline constexpr std::string_view kSchemaFile = "skypilot.yaml";

// These run first, since they finish the schema's work.
RuleTable ShapeRules();
RuleTable ResourceRules();
RuleTable PlacementRules();
RuleTable EnvRules();
RuleTable MountRules();
RuleTable ServiceRules();
// These concern a whole file, and file_rules.h reports them.
RuleTable FileRules();

// Reports `word`, which `field` holds, unless it is among `choices` in any case. These lists grow with each release,
// so a task that SkyPilot sent passes.
void CheckChoice(const Task& task, const Field& field, std::string_view word, Words choices, Findings& out);

}  // namespace jobgate::skypilot
