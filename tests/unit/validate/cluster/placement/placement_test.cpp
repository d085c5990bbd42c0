// Placement answers in types, for whichever view of the cluster it is given.

#include "validate/cluster/placement/placement.h"

#include <gtest/gtest.h>

#include "validate/cluster/clusters.h"

namespace jobgate::test {
namespace {

struct PlacedJob {
  PlacedJob(const std::string& objects, Json written) : cluster(objects), object(std::move(written)) {}

  fit::Placement Place(bool at_its_best) { return fit::Place(at, queue, {*nodes, at_its_best}); }

  TestCluster cluster;
  Json object;
  Tree tree{object};
  const Kind& kind = *Gate().RequestFor(object).kind;
  Workload job = kind.Read(tree.root(), "default", cluster);
  fit::PlannedJob at{kind, job};
  std::shared_ptr<const fit::NodeIndex> nodes = fit::NodeIndex::Of(cluster);
  fit::QueueConstraints queue;
};

TEST(Placement, TellsNotNowFromNever) {
  const std::string nodes = NodesYaml(2, "gpu", "nvidia.com/gpu: 8", "", "unschedulable: true");
  PlacedJob waits(nodes, Workers(2, 8));
  EXPECT_TRUE(std::holds_alternative<fit::Untolerated>(waits.Place(false).candidates.at(0).misfit.value()));
  EXPECT_TRUE(waits.Place(true).fits());

  PlacedJob too_large(nodes, Workers(1, 9));
  EXPECT_EQ(std::get<fit::TooLarge>(too_large.Place(true).candidates.at(0).misfit.value()).largest, Quantity(8));

  PlacedJob too_many(nodes, Workers(3, 8));
  EXPECT_EQ(too_many.Place(true).gang_misfit.value().room, 2);
}

TEST(Placement, TakesTheFlavorsOfAnyQueueSystem) {
  PlacedJob placed(NodesYaml(1, "gpu", "nvidia.com/gpu: 8", "pool: a", "taints: [{key: spot, effect: NoSchedule}]"),
                   Workers(1, 8));
  const Json flavors = Yaml("{a: {pool: a}, b: {pool: b}, spot: [{key: spot, operator: Exists}]}");
  const Tree tree(flavors);
  const auto offer = [&](const char* name, const Field& tolerations) {
    placed.queue.system = "Other";
    placed.queue.choices[&placed.at.pods.front()] = {{{name, tree.root()[name], tolerations}}};
    return placed.Place(false);
  };
  EXPECT_TRUE(offer("a", tree.root()["spot"]).fits());
  EXPECT_FALSE(offer("a", Field()).fits());
  EXPECT_EQ(fit::Describe(offer("b", tree.root()["spot"]).candidates.at(0)).message,
            "Other can give the Worker only the flavor b, and no node that it may use has those labels");
}

}  // namespace
}  // namespace jobgate::test
