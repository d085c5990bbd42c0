#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jobgate {

inline constexpr size_t kMaxLabelLength = 63;
inline constexpr size_t kMaxSubdomainLength = 253;

enum class NameFormat {
  kDnsLabel,       // RFC 1123: containers, volumes, host names.
  kServiceName,    // RFC 1035: a DNS label that starts with a letter.
  kDnsSubdomain,   // Most objects' names.
  kQualifiedName,  // Label keys: [prefix/]name.
  kLabelValue,
  kDomainPath,  // example.com/name, as in managedBy.
};

struct NameFault {
  std::string problem;  // Reads on from the name: `has the character "_"`.
  std::string fix;
};

std::optional<NameFault> FindNameFault(std::string_view name, NameFormat format);
inline bool IsValidName(std::string_view name, NameFormat format) { return !FindNameFault(name, format); }
// Judges the start of a name as the API server does: it overlooks a final "-", and the character before that.
bool IsValidNamePrefix(std::string_view prefix, NameFormat format);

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
