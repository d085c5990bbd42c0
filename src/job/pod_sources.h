#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "job/workload.h"

namespace jobgate {

// Says what a pod's volumes and variables draw on. A dozen rules each look for one type of source, and share this walk.
struct PodSources {
  struct Volume {
    std::string_view type;  // This is the source's key, such as "emptyDir".
    Field volume;

    Field source() const { return volume[type]; }
  };

  std::span<const Volume> VolumesOf(std::string_view type) const;

  std::vector<Volume> volumes;   // They are sorted by type. A volume with two sources is here twice.
  std::vector<Field> variables;  // These are the valueFrom fields of all containers' variables.
};

const PodSources& SourcesOf(const Role& role);

}  // namespace jobgate
