#include "base/openssl.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include "base/failure.h"

namespace jobgate {
namespace {

OpenSslPtr<BIO, BIO_free> PemReader(std::string_view pem) {
  return OpenSslPtr<BIO, BIO_free>(BIO_new_mem_buf(pem.empty() ? "" : pem.data(), static_cast<int>(pem.size())));
}

// OpenSSL's default would prompt on the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*user*/) { return -1; }

}  // namespace

std::vector<X509Ptr> ReadCertificates(std::string_view pem) {
  const auto reader = PemReader(pem);
  std::vector<X509Ptr> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr)) certificates.emplace_back(next);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) certificates.clear();
  ERR_clear_error();
  return certificates;
}

KeyPtr ReadPrivateKey(std::string_view pem) {
  KeyPtr key(PEM_read_bio_PrivateKey(PemReader(pem).get(), nullptr, NoPassphrase, nullptr));
  ERR_clear_error();
  return key;
}

Time ReadAsn1Time(const ASN1_TIME* time) {
  std::tm parts{};
  ASN1_TIME_to_tm(time, &parts);
  return Time(std::chrono::seconds(timegm(&parts)));
}

void RequireOpenSsl(bool succeeded, std::string_view what) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw Failure(reason == nullptr ? std::string(what) : fmt::format("{}: {}", what, reason));
}

}  // namespace jobgate
