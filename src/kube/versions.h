#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "document/field.h"
#include "kube/context.h"
#include "kube/resource_type.h"

// Which Kubernetes a job is for, and which release of its operator. A Context holds both as it holds objects.
namespace jobgate {

// Minor versions: 34 is Kubernetes 1.34.
inline constexpr int kOldestKubernetes = 29;
inline constexpr int kDefaultKubernetes = 34;
inline constexpr int kNewestKubernetes = 37;

inline constexpr ResourceType kVersionType{"", "v1", "Version", "version", false};
inline constexpr ObjectKey kVersionKey{.resource = "version", .name = "kubernetes"};
inline constexpr ResourceType kCrdType{"apiextensions.k8s.io", "v1", "CustomResourceDefinition",
                                       "customresourcedefinitions", false};
inline constexpr std::string_view kCrdResource = "customresourcedefinitions.apiextensions.k8s.io";

// Of "1.36", "v1.36.2" or "v1.36.2-gke.100".
std::optional<int> ParseKubernetesMinor(std::string_view text);
// The version that an API server behaves as, from its answer to /version.
std::optional<int> ReadServerMinor(const Json& answer);
// What a Context holds at kVersionKey.
Json VersionObject(int minor);

// The nearest to the context's that jobgate knows, or the default if it has none.
int KubernetesMinor(const Context& context);

// Keeps of a CRD's schemas only the names of the fields in the spec, and of those up to two levels below them.
Document KeepCrdFieldNames(const Cell& crd);

// Which fields a cluster's CRD has.
class CrdFields {
 public:
  CrdFields(const ResourceType& type, const Context& context);

  // False if the CRD is unknown, or takes any field.
  bool known() const { return fields_ != nullptr; }
  bool Has(std::string_view field, std::string_view below = {}, std::string_view further = {}) const;

 private:
  Document crd_;
  const Cell* fields_ = nullptr;
};

// What flags say, which counts for more than what a cluster says.
struct StatedVersions {
  std::optional<int> kubernetes_minor;
  std::map<std::string, Document, std::less<>> crds;  // By name.
};

class StatedContext : public ForwardingContext {
 public:
  // Borrows both.
  StatedContext(const Context& outer, const StatedVersions& stated) : ForwardingContext(outer), stated_(&stated) {}

  Lookup Find(const ObjectKey& key) const override;

 private:
  const StatedVersions* stated_;
};

}  // namespace jobgate
