// These hold for each registered system, so they also check a new one.
#include <gmock/gmock.h>

#include "diagnose/evidence_types.h"
#include "diagnose/inventory/snapshot_fields.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

TEST(EveryQueueSystem, CanBeNamedByAPolicy) {
  for (const QueueSystem* system : QueueSystems()) {
    const PolicySet set = PolicyOf(fmt::format("queueSystem: {}", system->info().name));
    EXPECT_EQ(set.All().front()->queue_system, system) << system->info().name;
  }
}

TEST(EveryQueueSystem, HoldsAPodsOwnQueueToThePoliciesThatMeanIt) {
  for (const QueueSystem* system : QueueSystems()) {
    const QueueSystemInfo& info = system->info();
    SCOPED_TRACE(info.name);
    const bool by_label = !info.queue_label.empty();
    const Json job = With(Example("jaxjob"), "/spec/jaxReplicaSpecs/Worker/template/metadata",
                          fmt::format("{{{}: {{{}: other}}}}", by_label ? "labels" : "annotations",
                                      by_label ? info.queue_label : info.queue_annotation));
    const auto refuses_pod = testing::Contains(testing::StartsWith("error policy/queue spec.jaxReplicaSpecs.Worker"));
    EXPECT_THAT(Summary(Gate("{allowedQueues: [q]}").Create(job)), refuses_pod);
    for (const QueueSystem* meant : QueueSystems()) {
      const Gate gate(fmt::format("{{allowedQueues: [q], queueSystem: {}}}", meant->info().name));
      EXPECT_EQ(testing::Value(Summary(gate.Create(job)), refuses_pod), meant == system) << meant->info().name;
    }
  }
}

TEST(EveryQueueSystem, HasItsQueuesAndGroupsRead) {
  const std::vector<StoredType> looked_up = LookedUpTypes(BuiltInCatalog());
  for (const QueueSystem* system : QueueSystems()) {
    const QueueSystemInfo& info = system->info();
    SCOPED_TRACE(info.name);
    EXPECT_NE(FindType(looked_up, info.queue_type.api_version(), info.queue_type.kind), nullptr);
    ASSERT_FALSE(info.group_types.empty());
    for (const StoredType& type : info.group_types) EXPECT_EQ(SystemOfGroups(QueueSystems(), type.resource()), system);
  }
}

TEST(EveryQueueSystem, KeepsItsAnnotationsInASnapshot) {
  const Kind& kind = *BuiltInCatalog().Find("kubeflow.org/v1", "JAXJob");
  for (const QueueSystem* system : QueueSystems()) {
    Json job = Example("jaxjob");
    Json& annotations = job["metadata"]["annotations"] = Json::object();
    for (const std::string_view key : system->info().annotations) annotations[std::string(key)] = "2";
    EXPECT_EQ(ManifestForSnapshot(kind, job)["metadata"]["annotations"], annotations) << system->info().name;
  }
}

}  // namespace
}  // namespace jobgate::test
