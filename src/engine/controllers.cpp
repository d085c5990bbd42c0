#include "engine/controllers.h"

#include <algorithm>

#include "document/text.h"

namespace jobgate {
namespace {

// Every kind calls its pod templates, and the patches to them, `template`.
void RemovePlacement(Json& value) {
  if (value.is_array()) {
    for (Json& item : value) RemovePlacement(item);
  }
  if (!value.is_object()) return;
  for (const char* key : {"nodeSelector", "affinity", "tolerations", "schedulingGates"}) value.erase(key);
  for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
    if (key == "template" && member.is_object()) member.erase("metadata");
    RemovePlacement(member);
  }
}

}  // namespace

std::vector<const ControllerInfo*> KnownControllers(const Catalog& catalog) {
  static const ControllerInfo kKueue{"kueue", {"system:serviceaccount:kueue-system:kueue-controller-manager"}};
  std::vector<const ControllerInfo*> controllers = {&kKueue};
  for (const Kind* kind : catalog.kinds()) {
    const ControllerInfo& controller = kind->info().controller;
    const auto is_it = [&](const ControllerInfo* other) { return other->name == controller.name; };
    if (!controller.name.empty() && std::ranges::none_of(controllers, is_it)) controllers.push_back(&controller);
  }
  return controllers;
}

std::vector<std::string_view> ControllerUsers(const Settings& settings) {
  std::vector<std::string_view> users;
  for (const ControllerInfo* controller : KnownControllers(*settings.catalog)) {
    for (const std::string_view user : settings.UsersOf(*controller)) {
      if (!Contains(users, user)) users.push_back(user);
    }
  }
  return users;
}

Json WithoutPlacement(Json object) {
  if (object.contains("spec")) RemovePlacement(object["spec"]);
  return object;
}

}  // namespace jobgate
