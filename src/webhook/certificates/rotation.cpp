#include "webhook/certificates/rotation.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

bool HasExpired(std::string_view certificate, Time now) {
  const auto validity = ValidityOf(certificate);
  return !validity || now >= validity->until;
}

bool IsHalfSpent(std::string_view certificate, Time now) {
  const auto validity = ValidityOf(certificate);
  return !validity || now >= validity->from + (validity->until - validity->from) / 2;
}

// Starts a little in the past, for API servers whose clocks are behind ours.
Validity ValidityFrom(Time now, std::chrono::seconds lifetime) {
  return {now - std::min<std::chrono::seconds>(lifetime / 10, std::chrono::hours(1)), now + lifetime};
}

bool CanBeServed(const KeyPair& serving, const std::vector<std::string>& authorities, const RotationFacts& facts) {
  const std::string& certificate = serving.certificate;
  return KeyMatches(serving) && !HasExpired(certificate, facts.now) &&
         std::any_of(authorities.begin(), authorities.end(), [&](auto& one) { return IsSignedBy(certificate, one); }) &&
         std::all_of(facts.names.begin(), facts.names.end(), [&](auto& name) { return CoversName(certificate, name); });
}

}  // namespace

CertificateSet RotateCertificates(CertificateSet set, const CertificateLifetimes& lifetimes,
                                  const RotationFacts& facts) {
  std::vector<std::string> authorities = SplitCertificates(set.authorities);
  std::erase_if(authorities, [&](const std::string& authority) { return HasExpired(authority, facts.now); });

  bool settled = facts.settled;
  if (authorities.empty() || !KeyMatches({authorities[0], set.authority_key}) ||
      IsHalfSpent(authorities[0], facts.now)) {
    KeyPair made = MakeAuthority(ValidityFrom(facts.now, lifetimes.authority));
    authorities.insert(authorities.begin(), std::move(made.certificate));
    set.authority_key = std::move(made.key);
    settled = false;
  }

  const bool signed_by_newest = IsSignedBy(set.serving.certificate, authorities[0]);
  const bool due = signed_by_newest ? IsHalfSpent(set.serving.certificate, facts.now) : settled;
  if (due || !CanBeServed(set.serving, authorities, facts)) {
    Validity validity = ValidityFrom(facts.now, lifetimes.serving);
    validity.until = std::min(validity.until, ValidityOf(authorities[0]).value_or(validity).until);
    set.serving = MakeServingCertificate({authorities[0], set.authority_key}, facts.names, validity);
  }
  if (signed_by_newest && settled) authorities.resize(1);

  set.authorities = Join(authorities, "");
  return set;
}

}  // namespace jobgate
