#pragma once

#include "job/workload.h"
#include "kinds/skypilot/values.h"

namespace jobgate::skypilot {

// Reads a task as policy sees it. It has one role, whose pod stands for the largest node of any alternative, and holds
// every image and whatever `pod_config` adds. Findings about that pod point at the task's own fields.
Workload ReadTask(const Field& root, std::string_view namespace_name, const Context& context);

// Returns the Kubernetes namespace that SkyPilot's `config` names for a task, or an empty text.
std::string_view NamespaceOf(const Field& root, const Field& config);

// Returns the container image that one value of `image_id` names, or an empty text for a machine image.
std::string_view ContainerImage(std::string_view key, std::string_view value, bool cloud_runs_containers);

// Whether SkyPilot takes an image with no "docker:" before it for a container's.
bool RunsContainers(const Infra& infra);

}  // namespace jobgate::skypilot
