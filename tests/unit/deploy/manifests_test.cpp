#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "base/text.h"
#include "document/yaml/reader.h"
#include "engine/catalog.h"
#include "support/judge.h"

// Keeps manifests/ in step with the kinds that are registered.
namespace jobgate::test {
namespace {

using ResourceNames = std::set<std::string>;

std::vector<Json> ShippedObjects(const std::string& file) {
  const std::string text = ProjectFile("manifests/base/" + file);
  std::vector<Json> objects;
  for (const SourceDocument& document : ReadDocuments(text)) objects.push_back(document.value->ToJson());
  return objects;
}

// "group/version/resource OPERATION" for everything that one webhook is sent.
ResourceNames SentTo(std::string_view webhook_name) {
  ResourceNames sent;
  for (const Json& configuration : ShippedObjects("webhooks.yaml")) {
    const Tree tree(configuration);
    for (const Field rule : tree.root()["webhooks"].find("name", webhook_name)["rules"].items()) {
      EXPECT_EQ(rule["apiGroups"].size() * rule["apiVersions"].size(), 1);
      for (const Field resource : rule["resources"].items()) {
        for (const Field operation : rule["operations"].items()) {
          sent.insert(fmt::format("{}/{}/{} {}", rule["apiGroups"].item(0).text(), rule["apiVersions"].item(0).text(),
                                  resource.text(), operation.text()));
        }
      }
    }
  }
  return sent;
}

ResourceNames WritesOfKinds(bool jobs_only) {
  ResourceNames writes;
  for (const Kind* kind : BuiltInCatalog().kinds()) {
    const KindInfo& info = kind->info();
    if (!info.is_kubernetes_object || !info.is_training || (jobs_only && !info.is_job)) continue;
    for (const char* operation : {"CREATE", "UPDATE"}) {
      writes.insert(fmt::format("{}/{} {}", info.api_version(), info.plural, operation));
      for (const std::string_view version : info.other_versions)
        writes.insert(fmt::format("{}/{}/{} {}", info.group, version, info.plural, operation));
    }
  }
  return writes;
}

// "resource.group verb".
ResourceNames ClusterRights() {
  ResourceNames rights;
  for (const Json& role : ShippedObjects("rbac.yaml")) {
    if (role["kind"] != "ClusterRole") continue;
    const Tree tree(role);
    for (const Field rule : tree.root()["rules"].items()) {
      for (const Field resource : rule["resources"].items()) {
        for (const Field verb : rule["verbs"].items()) {
          rights.insert(fmt::format("{}.{} {}", resource.text(), rule["apiGroups"].item(0).text(), verb.text()));
        }
      }
    }
  }
  return rights;
}

TEST(Manifests, TheValidatorIsSentEveryKindAndItsScale) {
  ResourceNames wanted = WritesOfKinds(false);
  wanted.insert({"kubeflow.org/v1/pytorchjobs/scale UPDATE", "kubeflow.org/v1/paddlejobs/scale UPDATE",
                 "kubeflow.org/v1/jaxjobs/scale UPDATE", "batch.volcano.sh/v1alpha1/jobs/scale UPDATE",
                 "leaderworkerset.x-k8s.io/v1/leaderworkersets/scale UPDATE"});
  EXPECT_THAT(SentTo("validate.jobgate.dev"), testing::ContainerEq(wanted));
  EXPECT_THAT(SentTo("upkeep.jobgate.dev"), testing::ContainerEq(wanted));
}

TEST(Manifests, TheMutatorIsSentEveryKindOfJob) {
  EXPECT_THAT(SentTo("mutate.jobgate.dev"), testing::ContainerEq(WritesOfKinds(true)));
  EXPECT_THAT(SentTo("status.jobgate.dev"),
              testing::ElementsAre("trainer.kubeflow.org/v1alpha1/trainjobs/status UPDATE"));
}

TEST(Manifests, NewClaimsAndTemplatesAreSentInEachVersion) {
  ResourceNames wanted;
  for (const char* version : {"v1", "v1beta2", "v1beta1"}) {
    for (const char* resource : {"resourceclaims", "resourceclaimtemplates"})
      wanted.insert(fmt::format("resource.k8s.io/{}/{} CREATE", version, resource));
    wanted.insert(fmt::format("resource.k8s.io/{}/resourceclaims UPDATE", version));
  }
  EXPECT_THAT(SentTo("claims.jobgate.dev"), testing::ContainerEq(wanted));
}

TEST(Manifests, EachWayForAWorkloadToGrowIsSent) {
  ResourceNames writes;
  ResourceNames scales;
  for (const std::string resource : {"/v1/pods", "/v1/replicationcontrollers", "apps/v1/deployments",
                                     "apps/v1/statefulsets", "apps/v1/daemonsets", "apps/v1/replicasets"}) {
    writes.insert({resource + " CREATE", resource + " UPDATE"});
    if (!Contains({"/v1/pods", "apps/v1/daemonsets"}, resource)) scales.insert(resource + "/scale UPDATE");
  }
  // These two only if a policy's own resource is all that may select them.
  for (const std::string resource : {"batch/v1/jobs", "batch/v1/cronjobs"})
    writes.insert({resource + " CREATE", resource + " UPDATE"});
  EXPECT_THAT(SentTo("workload-defaults.jobgate.dev"), testing::ContainerEq(writes));
  writes.insert({"/v1/pods/resize UPDATE", "/v1/pods/ephemeralcontainers UPDATE"});
  EXPECT_THAT(SentTo("workloads.jobgate.dev"), testing::ContainerEq(writes));
  EXPECT_THAT(SentTo("scale.jobgate.dev"), testing::ContainerEq(scales));
}

TEST(Manifests, TheControllerMayWatchEveryKindAndPatchOnlyJobs) {
  const ResourceNames rights = ClusterRights();
  for (const Kind* kind : BuiltInCatalog().kinds()) {
    const KindInfo& info = kind->info();
    if (!info.is_kubernetes_object) continue;
    SCOPED_TRACE(info.resource());
    const std::string resource = fmt::format("{}.{}", info.plural, info.group);
    EXPECT_TRUE(rights.contains(resource + " list"));
    EXPECT_TRUE(rights.contains(resource + " watch"));
    EXPECT_EQ(rights.contains(resource + " patch"),
              info.is_job && info.is_training && !Contains({"CronJob", "LeaderWorkerSet"}, info.kind));
    EXPECT_FALSE(rights.contains(resource + " delete"));
  }
}

}  // namespace
}  // namespace jobgate::test
