#include "kinds/batch/job_spec.h"
#include "job/kind/kind.h"

#include <algorithm>

namespace jobgate {

JobSpec::JobSpec(Maker made_by, const Field& job)
    : maker(made_by),
      metadata(job["metadata"]),
      spec(job["spec"]),
      pod(spec["template"]),
      parallelism(ReadCount(spec["parallelism"]).value_or(1)),
      completions(ReadCount(spec["completions"])) {
  const std::string_view mode = spec["completionMode"].text();
  indexed = in_job_set() ? mode != "NonIndexed" : mode == "Indexed";
}

int64_t JobSpec::pods() const {
  const int64_t at_once = std::min(parallelism, completions.value_or(parallelism));
  return std::max<int64_t>(replicas, 0) * std::max<int64_t>(at_once, 0);
}

Field JobSpec::FindContainer(std::string_view container) const {
  const Field found = pod["spec"]["containers"].find("name", container);
  return found ? found : pod["spec"]["initContainers"].find("name", container);
}

}  // namespace jobgate
