#include "validate/cluster/placement/candidate.h"

namespace jobgate::fit {

void FilterByQueueFlavors(Candidate& candidate) {
  if (candidate.view.at_its_best && !candidate.queue.queue) return;
  for (const QueueConstraints::Choice& flavors : candidate.queue.ChoicesOf(candidate.pod)) {
    NodeSet any;
    for (const QueueConstraints::Flavor& flavor : flavors) {
      NodeSet nodes = candidate.selected;
      for (const auto [key, value] : flavor.node_labels.members()) {
        nodes = nodes & candidate.view.nodes.MayHave(key, value.text());
      }
      any = any | nodes;
    }
    // With no flavor at all, the queue system's own rule has spoken.
    if (!flavors.empty() && !candidate.Keep(any)) candidate.Reject(NoNodeOfFlavor{&flavors});
  }
}

}  // namespace jobgate::fit
