#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "document/field.h"
#include "kube/quantity.h"

namespace jobgate::skypilot {

// Builds the pod that stands for one node of a task, and remembers where each part of it came from.
class NodePod {
 public:
  // Keeps the largest amount of each resource.
  void Need(std::string_view resource, const Quantity& amount, const Field& source);
  // Keeps an amount that cannot be read as it was written, so that a limit does not count it as 0.
  void NeedUnknown(std::string_view resource, std::string written, const Field& source);
  void AddImage(std::string_view image, const Field& source);
  // Adds the containers and volumes of a `pod_config`. None replaces another's, so none can hide another's.
  void AddPodConfig(const Field& pod_config);
  // Adds the privileged sidecar that this value of `enable_docker` asks for, if it does.
  void AddDocker(const Field& setting);

  // Returns a tree of {"labels": ..., "pod": {"spec": ...}}.
  std::shared_ptr<const Tree> Build(Json labels) &&;

 private:
  struct Amount {
    Quantity quantity;
    Field source;
    std::string unread;
  };

  void NeedAll(const Field& resources);
  // `same_shape` is as in Derivation::Source.
  void Append(const char* list, Json item, const Field& source, bool same_shape);
  void Trace(const Path& derived, const Field& source, bool same_shape);

  // The first container holds the node's size and the first image.
  Json spec_ = {{"containers", Json::array({{{"name", "node"}}})}};
  std::map<std::string, Amount, std::less<>> amounts_;
  Derivation derivation_;
};

}  // namespace jobgate::skypilot
