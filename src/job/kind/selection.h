#pragma once

#include <string>
#include <vector>

#include "document/path.h"
#include "job/kind/kind_info.h"
#include "job/workload.h"

// Picks the training work out of a kind that a cluster is full of, such as batch Job. The choice is made twice: here,
// and by the API server, from a CEL expression that says the same.
namespace jobgate {

// True for every job of a kind that has no KindInfo::selector. Otherwise, whether a pod asks for an accelerator or a
// resource claim, or a training job has kJobQueueLabel or jobgate's mark.
bool IsSelected(const KindInfo& kind, const Workload& job);

// Where a kind keeps pod templates. With `each`, a map or a list, `pod` starts at each of its members.
struct TemplatePlace {
  Path each;
  Path pod;
};

// IsSelected in CEL, for KindInfo::selector. `labels` are the maps besides the object's own that may hold
// kJobQueueLabel.
std::string SelectorFor(const std::vector<TemplatePlace>& templates, const std::vector<Path>& labels = {});
// The same for a kind that is no training job.
std::string AcceleratorSelectorFor(const std::vector<TemplatePlace>& templates);

}  // namespace jobgate
