#include "kube/store/trim.h"

#include <gtest/gtest.h>

#include "kube/store/store.h"
#include "support/judge.h"

namespace jobgate::test {
namespace {

TEST(FieldSet, KeepsItsPathsThroughListsAndNothingElse) {
  const FieldSet fields = {"spec.containers.ports.hostPort", "spec.tolerations", "spec.tolerations.key",
                           "status.phase"};
  const auto kept = [&](std::string_view yaml) { return fields.Of(*MakeDocument(Yaml(yaml)))->ToJson(); };
  EXPECT_EQ(kept("{kind: Pod, metadata: {name: a, uid: u}, spec: {tolerations: [{key: k, value: v}], nodeName: n1, "
                 "containers: [{env: [x], ports: [{hostPort: 1, name: p}, {name: q}]}, {name: b}]}}"),
            Yaml("{kind: Pod, metadata: {name: a}, spec: {tolerations: [{key: k, value: v}], "
                 "containers: [{ports: [{hostPort: 1}, {}]}, {}]}}"));
  // Text that stands where a map should is not kept, since it could be anything.
  EXPECT_EQ(kept("{status: secret, spec: {tolerations: null, containers: [secret, [{ports: secret}]]}}"),
            Yaml("{spec: {containers: [{}, [{}]]}}"));
  EXPECT_EQ(kept("[{kind: Pod}]"), Json::object());
}

TEST(Pack, SaysWhatAnItemOfAListIsAndDropsItsBookkeeping) {
  const Json pod = Yaml(
      "{metadata: {name: a, managedFields: [{manager: m}], "
      "annotations: {kubectl.kubernetes.io/last-applied-configuration: x, b: c}}, spec: {a: 1}}");
  EXPECT_EQ(Pack({kPodType}, pod, "speech")->text,
            R"({"apiVersion":"v1","kind":"Pod","metadata":{"annotations":{"b":"c"},"name":"a"},"spec":{"a":1}})");
}

}  // namespace
}  // namespace jobgate::test
