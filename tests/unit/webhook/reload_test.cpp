#include <fmt/core.h>
#include <gmock/gmock.h>

#include <thread>

#include "base/failure.h"
#include "support/judge.h"
#include "webhook/service.h"
#include "webhook/serving.h"

namespace jobgate::test {
namespace {

std::string PolicyRequiringLabel(std::string_view label) {
  return fmt::format(
      "{{apiVersion: jobgate.dev/v1alpha1, kind: Policy, metadata: {{name: {0}}}, spec: {{requiredLabels: [{0}]}}}}",
      label);
}

std::string CreateReviewRequest(const Json& job) {
  Json review = Yaml(R"(
    apiVersion: admission.k8s.io/v1
    kind: AdmissionReview
    request:
      uid: one
      operation: CREATE
      namespace: default
      kind: {group: kubeflow.org, version: v1, kind: PyTorchJob}
      resource: {group: kubeflow.org, version: v1, resource: pytorchjobs})");
  review["request"]["object"] = job;
  return PostRequest("/validate", DumpJson(review));
}

class ReloadTest : public testing::Test {
 protected:
  CertificatePaths WritePair(const KeyPair& pair) const {
    return {folder_.Write("tls.crt", pair.certificate), folder_.Write("tls.key", pair.key)};
  }

  ServingFolder folder_;
  const std::array<Time, 2> expiries_{CurrentTime() + std::chrono::days(1), CurrentTime() + std::chrono::days(2)};
  const std::array<KeyPair, 2> pairs_{CertificateUntil(expiries_[0]), CertificateUntil(expiries_[1])};
};

TEST_F(ReloadTest, FilesThatCannotBeUsedLeaveTheOldCertificate) {
  const KeyPair& next = pairs_[1];
  const struct {
    const char* name;
    KeyPair pair;
    const char* error;
  } cases[] = {
      {"the key is not renewed yet", {next.certificate, pairs_[0].key}, "does not belong"},
      {"half a certificate", {next.certificate.substr(0, 300), next.key}, "cut short"},
      {"half a chain", {next.certificate + next.certificate.substr(0, 300), next.key}, "cut short"},
      {"an empty key", {next.certificate, ""}, "the key is not PEM"},
      {"swapped", {next.key, next.certificate}, "the certificate is not PEM"},
  };
  TlsIdentity identity;
  CertificateFiles files(WritePair(pairs_[0]), identity);
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const CertificatePaths paths = WritePair(c.pair);
    EXPECT_FALSE(files.Reload());
    EXPECT_EQ(identity.expiry(), expiries_[0]);
    EXPECT_THAT([&] { CertificateFiles(paths, identity); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr(c.error)));
  }
  WritePair(next);
  EXPECT_TRUE(files.Reload());
  EXPECT_EQ(identity.expiry(), expiries_[1]);
}

TEST_F(ReloadTest, AnEmptyClientCaIsNotTakenForNoCheck) {
  TlsIdentity identity;
  EXPECT_THROW(CertificateFiles({.client_authorities = folder_.Write("ca.crt", "")}, identity), Failure);
}

// Meant for ThreadSanitizer too.
TEST_F(ReloadTest, EveryRequestMeetsOneWholePolicyAndCertificate) {
  const std::array<std::string, 2> labels{"first-label", "second-label"};
  Service service({.server = {.port = 0},
                   .certificates = WritePair(pairs_[0]),
                   .policy = folder_.Write("policy.yaml", PolicyRequiringLabel(labels[0]))});
  const std::string request = CreateReviewRequest(Example("pytorchjob"));
  const auto ask = [&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      RawClient client(service.port());
      ASSERT_TRUE(client.connected());
      EXPECT_THAT(expiries_, testing::Contains(client.CertificateExpiry()));
      const std::string body = client.Exchange(request).body;
      EXPECT_NE(body.find(labels[0]) == body.npos, body.find(labels[1]) == body.npos) << body;
      EXPECT_THAT(client.Exchange(GetRequest("/metrics")).body, testing::HasSubstr("jobgate_policy_info"));
    }
  };
  const std::array<std::jthread, 3> clients{std::jthread(ask), std::jthread(ask), std::jthread(ask)};

  for (size_t round = 1; round <= 12; ++round) {
    folder_.Write("policy.yaml", "kind: [");
    folder_.Write("tls.key", pairs_.at(round % 2).key);
    service.Reload();
    folder_.Write("policy.yaml", PolicyRequiringLabel(labels.at(round % 2)));
    WritePair(pairs_.at(round % 2));
    service.Reload();
    RawClient client(service.port());
    EXPECT_EQ(client.CertificateExpiry(), expiries_.at(round % 2));
    EXPECT_THAT(client.Exchange(request).body, testing::HasSubstr(labels.at(round % 2)));
  }
}

}  // namespace
}  // namespace jobgate::test
