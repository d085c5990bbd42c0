#pragma once

#include "base/json.h"
#include "job/workload.h"
#include "kinds/skypilot/values.h"

namespace jobgate::skypilot {

// A task as policy sees it: one role, whose pod stands for the largest node of any alternative, and holds every image
// and whatever `pod_config` adds. Findings about that pod point at the task's own fields.
Workload ReadTask(const Field& root, std::string_view namespace_name, const Context& context);

// The Kubernetes namespace that SkyPilot's `config` names for a task; empty if it names none.
std::string_view NamespaceOf(const Field& root, const Field& config);

// The container image that one value of `image_id` names; empty if it names a machine image.
std::string_view ContainerImage(std::string_view key, std::string_view value, bool cloud_runs_containers);

// Whether SkyPilot takes an image with no "docker:" before it for a container's.
bool RunsContainers(const Infra& infra);

// Task files have no marker and no usual name. In doubt a document is not a task: a false refusal is the worse mistake.

// Whether `document` is a task, going by itself alone.
bool IsTask(const Cell& document);

// For text that does not parse: whether its unindented keys are a task's.
bool ResemblesTask(std::string_view text);

// Whether it could be one, in a file where another document is.
bool MayBeTask(const Cell& document);

// Whether it is the header of a pipeline or a job group, if it comes first in a file of tasks.
bool IsHeader(const Cell& document);

}  // namespace jobgate::skypilot
