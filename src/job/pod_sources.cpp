#include "job/pod_sources.h"

#include <algorithm>

#include "base/budget.h"

namespace jobgate {

std::span<const PodSources::Volume> PodSources::VolumesOf(std::string_view type) const {
  return {std::ranges::lower_bound(volumes, type, MapKey::Less, &Volume::type),
          std::ranges::upper_bound(volumes, type, MapKey::Less, &Volume::type)};
}

const PodSources& SourcesOf(const Role& role) {
  if (role.sources.value) return *role.sources.value;
  PodSources sources;
  sources.volumes.reserve(role.spec["volumes"].size());
  for (const Field volume : role.spec["volumes"].items()) {
    for (const auto [type, source] : volume.members()) {
      if (type != "name") sources.volumes.push_back({type, volume});
    }
  }
  if (!std::ranges::is_sorted(sources.volumes, MapKey::Less, &PodSources::Volume::type))
    std::ranges::stable_sort(sources.volumes, MapKey::Less, &PodSources::Volume::type);
  for (const Container& container : role.containers) {
    for (const Field variable : container.field["env"].items()) {
      if (const Field from = variable["valueFrom"]) sources.variables.push_back(from);
    }
  }
  Budget::Spend((sources.volumes.size() + sources.variables.size()) * sizeof(Field));
  role.sources.value = std::make_shared<const PodSources>(std::move(sources));
  return *role.sources.value;
}

}  // namespace jobgate
