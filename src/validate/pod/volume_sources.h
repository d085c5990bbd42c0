#pragma once

#include <array>
#include <string_view>

#include "job/findings.h"

namespace jobgate::pod {

// One type of volume, such as `nfs`.
struct VolumeSource {
  std::string_view key;
  std::array<std::string_view, 3> required;  // Its fields that cannot be empty.
  void (*check)(const Field& source, Findings& out) = nullptr;
};

// Returns null for a key that is not a type of volume that jobgate knows.
const VolumeSource* FindVolumeSource(std::string_view key);

// These check the sources that make files of API objects.
void CheckKeyFiles(const Field& source, Findings& out);
void CheckDownwardFiles(const Field& source, Findings& out);
void CheckProjectedFiles(const Field& source, Findings& out);

}  // namespace jobgate::pod
