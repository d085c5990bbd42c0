#pragma once

#include <memory>
#include <string_view>

#include "document/field.h"
#include "kinds/trainer/release.h"
#include "kube/context.h"

namespace jobgate {

// A TrainJob's `runtimeRef`, with the CRD's defaults.
struct RuntimeRef {
  explicit RuntimeRef(const Field& reference);

  // The runtime is unknown unless the group and kind are Trainer's.
  Lookup Find(std::string_view namespace_name, const Context& context) const;

  std::string_view group;
  std::string_view kind;
  std::string_view name;
};

// A TrainJob's settings are copied into each job that they are for, which multiplies them. The copies may take twice
// the spec's size and this much more, which is several times what the API server would store as a JobSet.
inline constexpr size_t kMaxRepeatedBytes = size_t{16} << 20;

struct Merged {
  std::shared_ptr<const Tree> tree;
  TrainerRelease release;
  bool too_large = false;  // The copying stopped at that limit.
};

// Returns the runtime as Trainer fills it in for the TrainJob `spec`. Its `spec.template` is then the JobSet. A finding
// points at the TrainJob's own field, or else at its runtimeRef.
//
// With no `runtime`, a stand-in holds only what the TrainJob says, and nothing else in it has an origin.
Merged MergeWithRuntime(const Field& spec, const Document& runtime, const Context& context);

// Whether a pod must have a limit equal to its request for that resource.
bool NeedsLimit(std::string_view resource);

}  // namespace jobgate
