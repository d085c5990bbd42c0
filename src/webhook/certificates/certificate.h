#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"

namespace jobgate {

// A certificate, which its chain may follow, and its private key, both as PEM.
struct KeyPair {
  std::string certificate;
  std::string key;

  bool operator==(const KeyPair& other) const = default;
};

struct Validity {
  Time from;
  Time until;
};

// Both make a new P-256 key, and throw Failure if OpenSSL refuses. `names` are DNS names or IP addresses.
KeyPair MakeAuthority(Validity validity);
KeyPair MakeServingCertificate(const KeyPair& authority, const std::vector<std::string>& names, Validity validity);

// These read the first certificate of a PEM text. If there is none, they return false or nothing.
std::optional<Validity> ValidityOf(std::string_view certificate);
bool KeyMatches(const KeyPair& pair);
bool IsSignedBy(std::string_view certificate, std::string_view authority);
bool WasIssuedByJobgate(std::string_view certificate);
bool CoversName(std::string_view certificate, const std::string& name);

// Returns each certificate of a PEM text, as PEM.
std::vector<std::string> SplitCertificates(std::string_view bundle);

}  // namespace jobgate
