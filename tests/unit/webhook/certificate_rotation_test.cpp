#include "webhook/certificates/rotation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <set>

namespace jobgate::test {
namespace {

using std::chrono::days;

constexpr Time kInstalled = std::chrono::sys_days(std::chrono::year(2026) / 1 / 1);

CertificateSet Rotated(const CertificateSet& set, days age, bool settled) {
  return RotateCertificates(set, {}, {kInstalled + age, {"jobgate.jobgate-system.svc", "127.0.0.1", "::1"}, settled});
}

bool BundleTrusts(const std::string& bundle, const KeyPair& serving, Time now) {
  const auto current = [&](const std::string& certificate) {
    const Validity validity = ValidityOf(certificate).value_or(Validity());
    return validity.from <= now && now < validity.until;
  };
  const std::vector<std::string> authorities = SplitCertificates(bundle);
  return KeyMatches(serving) && current(serving.certificate) &&
         std::any_of(authorities.begin(), authorities.end(),
                     [&](const std::string& one) { return current(one) && IsSignedBy(serving.certificate, one); });
}

TEST(CertificateRotation, StartsFromNothingAndThenRests) {
  const CertificateSet set = Rotated({}, days(0), false);
  EXPECT_TRUE(BundleTrusts(set.authorities, set.serving, kInstalled - std::chrono::minutes(30)));
  for (const char* name : {"jobgate.jobgate-system.svc", "127.0.0.1", "::1"}) {
    EXPECT_TRUE(CoversName(set.serving.certificate, name)) << name;
  }
  EXPECT_FALSE(CoversName(set.serving.certificate, "jobgate.default.svc"));
  EXPECT_EQ(Rotated(set, days(44), true), set);
}

// A replica may be one step behind the bundle, and an API server one step behind the replica.
TEST(CertificateRotation, NeighbouringStepsTrustEachOtherForYears) {
  CertificateSet set = Rotated({}, days(0), false);
  std::set<std::string> authority_keys;
  for (days age(10); age < days(1200); age += days(10)) {
    SCOPED_TRACE(age.count());
    const CertificateSet next = Rotated(set, age, true);
    ASSERT_TRUE(BundleTrusts(next.authorities, set.serving, kInstalled + age));
    ASSERT_TRUE(BundleTrusts(set.authorities, next.serving, kInstalled + age));
    set = next;
    authority_keys.insert(set.authority_key);
  }
  EXPECT_EQ(authority_keys.size(), 4);
  EXPECT_EQ(SplitCertificates(set.authorities).size(), 1);
}

TEST(CertificateRotation, EachStepWaitsForTheOneBeforeToSettle) {
  CertificateSet set = Rotated({}, days(0), false);
  const KeyPair first = set.serving;
  set.authority_key.clear();
  set = Rotated(set, days(1), true);
  EXPECT_EQ(set.serving, first);
  EXPECT_EQ(Rotated(set, days(1), false), set);

  set = Rotated(set, days(1), true);
  EXPECT_NE(set.serving, first);
  EXPECT_EQ(SplitCertificates(set.authorities).size(), 2);
  EXPECT_EQ(Rotated(set, days(1), false), set);

  EXPECT_FALSE(BundleTrusts(Rotated(set, days(1), true).authorities, first, kInstalled + days(1)));
}

TEST(CertificateRotation, RepairsWhatCannotBeServedAtOnce) {
  const CertificateSet good = Rotated({}, days(0), false);
  const CertificateSet other = Rotated({}, days(0), false);
  const KeyPair misnamed =
      RotateCertificates({good.authorities, good.authority_key, {}}, {}, {kInstalled, {"x"}}).serving;
  const struct {
    const char* name;
    CertificateSet set;
    days age;
  } cases[] = {
      {"the certificate expired", good, days(100)},
      {"everything expired", good, days(5000)},
      {"another key", {good.authorities, good.authority_key, {good.serving.certificate, other.serving.key}}, days(0)},
      {"another CA's certificate", {good.authorities, good.authority_key, other.serving}, days(0)},
      {"a name is missing", {good.authorities, good.authority_key, misnamed}, days(0)},
      {"half a bundle", {good.authorities.substr(0, 200), good.authority_key, good.serving}, days(0)},
      {"no PEM at all", {"a", "b", {"c", "d"}}, days(0)},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const CertificateSet repaired = Rotated(c.set, c.age, false);
    EXPECT_TRUE(BundleTrusts(repaired.authorities, repaired.serving, kInstalled + c.age));
    EXPECT_TRUE(CoversName(repaired.serving.certificate, "127.0.0.1"));
    EXPECT_EQ(Rotated(repaired, c.age, false), repaired);
  }
}

}  // namespace
}  // namespace jobgate::test
