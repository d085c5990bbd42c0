#pragma once

#include <memory>
#include <string_view>

#include "document/node.h"
#include "workload/context.h"

namespace jobgate {

// A TrainJob's `runtimeRef`, with the CRD's defaults.
struct RuntimeRef {
  explicit RuntimeRef(const Node& reference);

  // Unknown unless the group and kind are Trainer's.
  Lookup Find(std::string_view space, const Context& context) const;

  std::string_view group;
  std::string_view kind;
  std::string_view name;
};

// The runtime as Trainer fills it in for the TrainJob `spec`: its `spec.template` is then the JobSet. A finding points
// at the TrainJob's own field, or else at its runtimeRef.
//
// With no `runtime`, a stand-in holds only what the TrainJob says, and nothing else in it has an origin.
std::shared_ptr<const Tree> MergeWithRuntime(const Node& spec, const Json* runtime);

// Whether a pod must have a limit equal to its request for that resource.
bool NeedsLimit(std::string_view resource);

}  // namespace jobgate
