#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kube/context.h"

namespace jobgate {

// Kubernetes gives every namespace this label, with the namespace's name.
inline constexpr std::string_view kNamespaceNameLabel = "kubernetes.io/metadata.name";

// A map of labels from words such as "tier=gpu". Throws Failure if one is no label.
Json ReadLabelPairs(const std::vector<std::string>& pairs);

// The namespace of a job. It is looked up only if a policy asks for more than its name. For one thread.
class JobNamespace {
 public:
  // Borrows all three. `given_labels`, if not null, stand in for the namespace's own.
  JobNamespace(std::string_view name, const Context& context, const Json* given_labels = nullptr)
      : name_(name), context_(&context), given_labels_(given_labels) {}

  // Empty for a cluster-wide object.
  std::string_view name() const { return name_; }
  // Its labels and annotations, as in a Namespace's metadata. Null if they are unknown.
  const Cell* metadata() const;
  // Whether it meets a label selector. Nothing if that depends on labels that are unknown.
  std::optional<bool> Meets(const Cell& selector) const;

 private:
  std::string_view name_;
  const Context* context_;
  const Json* given_labels_;
  mutable std::optional<Document> metadata_;  // Null if it is unknown.
};

}  // namespace jobgate
