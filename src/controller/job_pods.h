#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controller/job_pass.h"

namespace jobgate {

// Returns a label selector that the job's pods match, or nothing if the kind's pods cannot be told. Kinds share labels
// and names are reused, so the pods of other jobs may match too.
std::string PodSelectorOf(const JobPass& pass);

struct PodSample {
  std::vector<Json> pods;  // It is empty only if there is none, or a call has failed.
  Response response;       // This is the call that failed, or else the last list.
};

// Returns some of the unfinished pods that the job owns, directly or through its children. `more_fields` goes at the
// end of the field selector.
PodSample SampleUnfinishedPods(const JobPass& pass, std::string_view more_fields = {});

}  // namespace jobgate
