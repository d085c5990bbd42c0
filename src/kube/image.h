#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jobgate {

// An image reference as a container runtime resolves it: "ubuntu" is docker.io, library/ubuntu, with no tag.
struct ImageReference {
  std::string registry;  // In lower case, with its port.
  std::string repository;
  std::string tag;
  std::string digest;
};

// Nothing if no runtime could pull it.
std::optional<ImageReference> ParseImage(std::string_view text);

}  // namespace jobgate
