#include "base/text.h"
#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

// The annotation holds only if the API server runs the plugin PodNodeSelector, which no API shows.
void FilterByNamespaceSelector(Candidate& candidate) {
  if (candidate.view.at_its_best || candidate.pod.is_made) return;
  const Field annotations = candidate.at.cluster.namespace_object()["metadata"]["annotations"];
  for (const std::string_view pair : Split(annotations["scheduler.alpha.kubernetes.io/node-selector"].text(), ',')) {
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos) continue;
    candidate.RequireLabel(NoSuchLabel::Source::kNamespace, candidate.pod.role->spec["nodeSelector"],
                           Trim(pair.substr(0, equals)), Trim(pair.substr(equals + 1)));
  }
}

}  // namespace jobgate::fit
