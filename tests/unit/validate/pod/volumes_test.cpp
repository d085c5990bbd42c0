#include <gtest/gtest.h>

#include "base/text.h"
#include "validate/pod/pod_cases.h"
#include "validate/pod/pod_rules.h"

namespace jobgate::test {
namespace {

TEST(PodVolumes, JudgesSources) {
  ExpectPodCases({
      {"no source is an emptyDir", {.spec = "volumes: [{name: a}]"}, ""},
      {"same name", {.spec = "volumes: [{name: a}, {name: a}]"}, "volumes volumes[1].name"},
      {"two sources",
       {.spec = "volumes: [{name: a, emptyDir: {}, hostPath: {path: /a}}]"},
       "volumes volumes[0].hostPath"},
      {"no claim name",
       {.spec = "volumes: [{name: a, persistentVolumeClaim: {claimName: ''}}]"},
       "volumes volumes[0].persistentVolumeClaim.claimName"},
      {"dots in a name", {.spec = "volumes: [{name: a, hostPath: {path: /a..b, type: ''}}]"}, ""},
      {"steps up", {.spec = "volumes: [{name: a, hostPath: {path: /a/../b}}]"}, "volumes volumes[0].hostPath.path"},
      {"relative export",
       {.spec = "volumes: [{name: a, nfs: {server: s, path: data}}]"},
       "volumes volumes[0].nfs.path"},
      {"octal mode", {.spec = "volumes: [{name: a, secret: {secretName: s, defaultMode: 0777}}]"}, ""},
      {"decimal mode",
       {.spec = "volumes: [{name: a, secret: {secretName: s, defaultMode: 600}}]"},
       "volumes volumes[0].secret.defaultMode"},
      {"reserved file",
       {.spec = "volumes: [{name: a, configMap: {name: c, items: [{key: k, path: ..data}]}}]"},
       "volumes volumes[0].configMap.items[0].path"},
      {"driver in capitals", {.spec = "volumes: [{name: a, csi: {driver: S3.example.com}}]"}, ""},
      {"short token",
       {.spec =
            "volumes: [{name: a, projected: {sources: [{serviceAccountToken: {path: t, expirationSeconds: 599}}]}}]"},
       "volumes volumes[0].projected.sources[0].serviceAccountToken.expirationSeconds"},
      {"same file",
       {.spec = "volumes: [{name: a, projected: {sources: [{secret: {name: s, items: [{key: a, path: f}, {key: b, "
                "path: f}]}}]}}]"},
       "volumes volumes[0].projected.sources[0].secret.items[1].path"},
      {"resource of no container",
       {.spec = "volumes: [{name: a, downwardAPI: {items: [{path: f, resourceFieldRef: {resource: limits.cpu}}]}}]"},
       "volumes volumes[0].downwardAPI.items[0].resourceFieldRef.containerName"},
      {"claim with no spec",
       {.spec = "volumes: [{name: a, ephemeral: {volumeClaimTemplate: {}}}]"},
       "volumes volumes[0].ephemeral.volumeClaimTemplate.spec"},
      {"medium",
       {.spec = "volumes: [{name: a, emptyDir: {medium: memory}}]"},
       "warning empty-dir-medium volumes[0].emptyDir.medium"},
      {"huge pages", {.spec = "volumes: [{name: a, emptyDir: {medium: HugePages-2Mi}}]"}, ""},
  });
}

TEST(PodVolumes, JudgesMountsAndDevices) {
  constexpr std::string_view kClaim = "volumes: [{name: a, persistentVolumeClaim: {claimName: c}}]";
  ExpectPodCases({
      {"undeclared", {"volumeMounts: [{name: b, mountPath: /a}]", kClaim}, "volume-mounts volumeMounts[0].name"},
      {"bad name on both sides",
       {"volumeMounts: [{name: A, mountPath: /a}]", "volumes: [{name: A}]"},
       "volumes volumes[0].name"},
      {"bad name on one side",
       {"volumeMounts: [{name: data, mountPath: /a}]", "volumes: [{name: Data}]"},
       "volumes volumes[0].name"},
      {"nameless volume",
       {"volumeMounts: [{name: a, mountPath: /a}]", "volumes: [{emptyDir: {}}]"},
       "volumes volumes[0].name"},
      {"same path",
       {"volumeMounts: [{name: a, mountPath: /a}, {name: a, mountPath: /a}]", kClaim},
       "volume-mounts volumeMounts[1].mountPath"},
      {"absolute subPath",
       {"volumeMounts: [{name: a, mountPath: /a, subPath: /b}]", kClaim},
       "volume-mounts volumeMounts[0].subPath"},
      {"both subPaths",
       {"volumeMounts: [{name: a, mountPath: /a, subPath: b, subPathExpr: c}]", kClaim},
       "volume-mounts volumeMounts[0].subPathExpr"},
      {"unprivileged",
       {"volumeMounts: [{name: a, mountPath: /a, mountPropagation: Bidirectional}]", kClaim},
       "volume-mounts volumeMounts[0].mountPropagation"},
      {"writable",
       {"volumeMounts: [{name: a, mountPath: /a, recursiveReadOnly: Enabled}]", kClaim},
       "volume-mounts volumeMounts[0].recursiveReadOnly"},
      {"device", {"volumeDevices: [{name: a, devicePath: /dev/a}]", kClaim}, ""},
      {"device of no claim",
       {"volumeDevices: [{name: a, devicePath: /dev/a}]", "volumes: [{name: a}]"},
       "volume-devices volumeDevices[0].name"},
      {"mounted device",
       {"volumeDevices: [{name: a, devicePath: /dev/a}], volumeMounts: [{name: a, mountPath: /a}]", kClaim},
       "volume-devices volumeDevices[0].name"},
  });
}

TEST(PodVolumes, FindsNamesInALongList) {
  Json pod = PodWith({});
  Json& mounts = pod["spec"]["containers"][0]["volumeMounts"];
  for (int i = 0; i < 100; ++i) {
    pod["spec"]["volumes"][i]["name"] = fmt::format("v{}", i);
    mounts[i] = {{"name", fmt::format("v{}", i)}, {"mountPath", fmt::format("/{}", std::min(i, 98))}};
  }
  const auto findings = PodFindings(pod);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].path.str(), "spec.containers[0].volumeMounts[99].mountPath");
}

TEST(PodClaimSpec, JudgesEachField) {
  const struct {
    const char* patch;
    const char* path;
  } cases[] = {
      {"{storageClassName: '', dataSource: {kind: PersistentVolumeClaim, name: a}}", ""},
      {"{accessModes: null}", "accessModes"},
      {"{accessModes: [RWO]}", "accessModes[0]"},
      {"{accessModes: [ReadWriteOncePod, ReadOnlyMany]}", "accessModes"},
      {"{resources: null}", "resources.requests.storage"},
      {"{resources: {requests: {storage: 0}}}", "resources.requests.storage"},
      {"{volumeMode: ''}", "volumeMode"},
      {"{storageClassName: Fast}", "storageClassName"},
      {"{selector: {matchExpressions: [{key: a, operator: In}]}}", "selector.matchExpressions[0].values"},
      {"{dataSourceRef: {kind: VolumeSnapshot, name: a}}", "dataSourceRef.kind"},
      {"{dataSource: {apiGroup: g, kind: K, name: a}, dataSourceRef: {apiGroup: g, kind: K, name: b}}",
       "dataSource.name"},
  };
  for (const auto& c : cases) {
    Json spec = Yaml("{accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}");
    spec.merge_patch(Yaml(c.patch));
    const RuleInfo rule{.id = "test/claim"};
    const Tree tree(spec);
    Findings findings;
    findings.Begin(rule);
    CheckClaimSpec(tree.root(), findings);
    Strings paths;
    for (const Finding& finding : findings.Take()) paths.push_back(finding.path.str());
    EXPECT_EQ(Join(paths, "; "), c.path) << c.patch;
  }
}

}  // namespace
}  // namespace jobgate::test
