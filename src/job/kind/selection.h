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
// resource claim, or a training job has kJobQueueLabel or jobgate's mark. A policy's own resource selects a job only if
// the job's Context has the policies' names.
bool IsSelected(const KindInfo& kind, const Workload& job);

// Policies change while the webhooks' conditions and the watches stay as they are. So those also pass each job that
// asks for a resource of which IsUnknownDevice holds, and IsSelected decides later.
bool MayBeSelected(const KindInfo& kind, const Workload& job);
// Whether the job got this far only for such a resource, which has turned out to be no accelerator.
bool IsPassedOver(const KindInfo& kind, const Workload& job);

// Where a kind keeps pod templates. With `each`, a map or a list, `pod` starts at each of its members.
struct TemplatePlace {
  Path each;
  Path pod;
};

// IsSelected in CEL, for KindInfo::selector. `labels` are the maps besides the object's own that may hold
// kJobQueueLabel.
std::string SelectorFor(const std::vector<TemplatePlace>& templates, const std::vector<Path>& labels = {});
// What MayBeSelected adds to that, for KindInfo::device_selector.
std::string DeviceSelectorFor(const std::vector<TemplatePlace>& templates);
// MayBeSelected in CEL, for the KindInfo::selector of a kind that is no training job.
std::string WorkloadSelectorFor(const Path& pod);
// In CEL, whether an ephemeral container of a Pod sets one of kVisibleDevices.
std::string EphemeralSelector();

}  // namespace jobgate
