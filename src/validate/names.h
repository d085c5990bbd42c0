#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "job/findings.h"

namespace jobgate {

inline constexpr size_t kMaxLabelLength = 63;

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

// Reports `field`, a missing one too, unless it holds a valid name. `what` is as in "the volume name".
bool CheckName(const Field& field, NameFormat format, std::string_view what, Findings& out);

// Reports the job's name if `child`, a name that the operator derives from it, is not valid. `what` is as in "the
// Service". Pass the longest child first: a name gets one error.
bool CheckChildName(const Workload& job, std::string_view child, NameFormat format, std::string_view what,
                    Findings& out);

}  // namespace jobgate
