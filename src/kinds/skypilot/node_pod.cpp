#include "kinds/skypilot/node_pod.h"

#include "base/text.h"

namespace jobgate::skypilot {
namespace {

// SkyPilot merges such a container into the one that runs the task; any other is a sidecar.
bool IsTaskContainer(const Field& container) { return !container["name"] || container["name"].text() == "ray-node"; }

}  // namespace

void NodePod::Need(std::string_view resource, const Quantity& amount, const Field& source) {
  if (amount <= Quantity()) return;
  Amount& largest = amounts_[std::string(resource)];
  if (amount > largest.quantity && largest.unread.empty()) largest = {amount, source};
}

void NodePod::NeedUnknown(std::string_view resource, std::string written, const Field& source) {
  if (!written.empty()) amounts_[std::string(resource)] = {.source = source, .unread = std::move(written)};
}

void NodePod::NeedAll(const Field& resources) {
  for (const char* side : {"requests", "limits"}) {
    for (const auto [resource, value] : resources[side].members()) {
      const bool only_a_ceiling = side == std::string_view("limits") && resources["requests"][resource];
      const auto amount = Quantity::Read(value);
      if (!amount) NeedUnknown(resource, std::string(value.text()), value);
      if (amount && !only_a_ceiling) Need(resource, *amount, value);
    }
  }
}

void NodePod::AddImage(std::string_view image, const Field& source) {
  if (Json& first = spec_["containers"][0]; first.emplace("image", image).second) {
    Trace({"pod", "spec", "containers", size_t{0}, "image"}, source, /*same_shape=*/false);
  } else {
    Append("containers", {{"name", "node"}, {"image", image}}, source, /*same_shape=*/false);
  }
}

void NodePod::AddPodConfig(const Field& pod_config) {
  const Field spec = pod_config["spec"];
  NeedAll(spec["resources"]);
  for (const char* list : {"containers", "initContainers"}) {
    for (const Field container : spec[list].items()) {
      if (!container.is_object()) continue;
      Json copy = container.ToJson();
      if (list == std::string_view("containers") && IsTaskContainer(container)) {
        NeedAll(container["resources"]);
        copy.erase("resources");
        copy["name"] = "ray-node";
      }
      Append(list, std::move(copy), container, /*same_shape=*/true);
    }
  }
  for (const Field volume : spec["volumes"].items()) Append("volumes", volume.ToJson(), volume, /*same_shape=*/true);
  for (const auto [key, value] : spec.members()) {
    if (Contains({"containers", "initContainers", "volumes", "resources", "overhead", "priorityClassName"}, key))
      continue;
    // Of two settings of hostNetwork or the like, the one that grants more is judged.
    if (Json& kept = spec_[std::string(key)]; kept != true) {
      kept = value.ToJson();
      Trace(Path{"pod", "spec"} / key, value, /*same_shape=*/true);
    }
  }
}

void NodePod::AddDocker(const Field& setting) {
  // The other mode, BUILD, is rootless. The image is SkyPilot's own, as its default image is, and so is not judged.
  const Field mode = setting.is_object() ? setting["mode"] : setting;
  if (!mode.is_true() && mode.text() != "ALL") return;
  Append("containers", {{"name", "dind"}, {"securityContext", {{"privileged", true}}}}, setting, /*same_shape=*/false);
}

void NodePod::Append(const char* list, Json item, const Field& source, bool same_shape) {
  Json& items = spec_[list];
  Trace(Path{"pod", "spec", list} / items.size(), source, same_shape);
  items.push_back(std::move(item));
}

void NodePod::Trace(const Path& derived, const Field& source, bool same_shape) {
  derivation_.sources[derived] = {.path = source.path(), .same_shape = same_shape};
}

std::shared_ptr<const Tree> NodePod::Build(Json labels) && {
  for (const auto& [resource, amount] : amounts_) {
    for (const char* side : {"requests", "limits"}) {
      spec_["containers"][0]["resources"][side][resource] =
          amount.unread.empty() ? amount.quantity.str() : amount.unread;
      Trace(Path{"pod", "spec", "containers", size_t{0}, "resources", side} / resource, amount.source, false);
    }
  }
  derivation_.fallback = {"resources"};
  derivation_.sources[Path{"labels"}] = {.path = {"resources", "labels"}};
  Json derived = {{"labels", std::move(labels)}, {"pod", {{"spec", std::move(spec_)}}}};
  return std::make_shared<const Tree>(std::move(derived), std::move(derivation_));
}

}  // namespace jobgate::skypilot
