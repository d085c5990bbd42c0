#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "webhook/certificates/certificate.h"

namespace jobgate {

// What the Secret holds.
struct CertificateSet {
  std::string authorities;    // PEM, newest first: the webhooks' caBundle.
  std::string authority_key;  // The private key of the newest CA.
  KeyPair serving;

  bool operator==(const CertificateSet& other) const = default;
};

// Each is renewed at half of its life.
struct CertificateLifetimes {
  std::chrono::seconds serving = std::chrono::days(90);
  std::chrono::seconds authority = std::chrono::days(730);
};

struct RotationFacts {
  Time now;
  std::vector<std::string> names;  // The serving certificate must cover these.
  // The set has been stored and published for long enough that every API server and every replica uses it.
  bool settled = false;
};

// Repairs and renews `set`, or returns it as it is. An authority is replaced in three steps, each only once the one
// before has settled: trust the new one beside the old; serve a certificate that it signed; drop the old.
CertificateSet RotateCertificates(CertificateSet set, const CertificateLifetimes& lifetimes,
                                  const RotationFacts& facts);

}  // namespace jobgate
