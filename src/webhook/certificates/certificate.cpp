#include "webhook/certificates/certificate.h"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/ip_address.h"
#include "base/openssl.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr std::string_view kAuthorityName = "jobgate self-managed CA";
constexpr std::string_view kCannotIssue = "cannot make a certificate";

template <typename Write>
std::string WritePem(Write write) {
  const OpenSslPtr<BIO, BIO_free> out(BIO_new(BIO_s_mem()));
  RequireOpenSsl(out && write(out.get()) == 1, kCannotIssue);
  char* data = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &data);
  return {data, static_cast<size_t>(size)};
}

std::string CertificatePem(const X509* certificate) {
  return WritePem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); });
}

X509Ptr FirstCertificate(std::string_view pem) {
  std::vector<X509Ptr> all = ReadCertificates(pem);
  return all.empty() ? nullptr : std::move(all.front());
}

// A certificate for a new key, until it is signed.
class CertificateDraft {
 public:
  CertificateDraft(std::string_view role, Validity validity) {
    const OpenSslPtr<BIGNUM, BN_free> serial(BN_new());
    X509* draft = certificate_.get();
    RequireOpenSsl(key_ && draft != nullptr && serial, kCannotIssue);
    RequireOpenSsl(BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1, kCannotIssue);
    // Two authorities share a bundle during a rotation, and some clients tell them apart by name alone.
    const std::string name = fmt::format("{} {:06x}", role, BN_mod_word(serial.get(), 1U << 24U));
    RequireOpenSsl(X509_set_version(draft, X509_VERSION_3) == 1 && X509_set_pubkey(draft, key_.get()) == 1 &&
                       BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(draft)) != nullptr &&
                       ASN1_TIME_set(X509_getm_notBefore(draft), validity.from.time_since_epoch().count()) != nullptr &&
                       ASN1_TIME_set(X509_getm_notAfter(draft), validity.until.time_since_epoch().count()) != nullptr &&
                       X509_NAME_add_entry_by_txt(X509_get_subject_name(draft), "CN", MBSTRING_ASC,
                                                  reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1,
                   kCannotIssue);
  }

  using Extensions = std::vector<std::pair<int, std::string>>;

  KeyPair SignItself(const Extensions& extensions) { return Sign(certificate_.get(), key_.get(), extensions); }

  KeyPair Sign(X509* issuer, EVP_PKEY* issuer_key, const Extensions& extensions) {
    X509* draft = certificate_.get();
    RequireOpenSsl(X509_set_issuer_name(draft, X509_get_subject_name(issuer)) == 1, kCannotIssue);
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer, draft, nullptr, nullptr, 0);
    for (const auto& [id, value] : extensions) {
      const OpenSslPtr<X509_EXTENSION, X509_EXTENSION_free> extension(
          X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
      RequireOpenSsl(extension && X509_add_ext(draft, extension.get(), -1) == 1, kCannotIssue);
    }
    RequireOpenSsl(X509_sign(draft, issuer_key, EVP_sha256()) > 0, kCannotIssue);
    return {CertificatePem(draft), WritePem([&](BIO* out) {
              return PEM_write_bio_PrivateKey(out, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
            })};
  }

 private:
  KeyPtr key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")};
  X509Ptr certificate_{X509_new()};
};

}  // namespace

KeyPair MakeAuthority(Validity validity) {
  return CertificateDraft(kAuthorityName, validity)
      .SignItself({{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                   {NID_key_usage, "critical,keyCertSign,cRLSign"},
                   {NID_subject_key_identifier, "hash"}});
}

KeyPair MakeServingCertificate(const KeyPair& authority, const std::vector<std::string>& names, Validity validity) {
  const X509Ptr issuer = FirstCertificate(authority.certificate);
  const KeyPtr issuer_key = ReadPrivateKey(authority.key);
  RequireOpenSsl(issuer && issuer_key, "cannot read the certificate authority");
  std::vector<std::string> alternatives;
  alternatives.reserve(names.size());
  for (const std::string& name : names) alternatives.push_back((ParseIpAddress(name) ? "IP:" : "DNS:") + name);
  return CertificateDraft("jobgate", validity)
      .Sign(issuer.get(), issuer_key.get(),
            {{NID_basic_constraints, "critical,CA:FALSE"},
             {NID_key_usage, "critical,digitalSignature"},
             {NID_ext_key_usage, "serverAuth"},
             {NID_authority_key_identifier, "keyid"},
             {NID_subject_alt_name, Join(alternatives, ",")}});
}

std::optional<Validity> ValidityOf(std::string_view certificate) {
  const X509Ptr read = FirstCertificate(certificate);
  if (!read) return std::nullopt;
  return Validity{ReadAsn1Time(X509_get0_notBefore(read.get())), ReadAsn1Time(X509_get0_notAfter(read.get()))};
}

bool KeyMatches(const KeyPair& pair) {
  const X509Ptr certificate = FirstCertificate(pair.certificate);
  const KeyPtr key = ReadPrivateKey(pair.key);
  const bool matches = certificate && key && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  return matches;
}

bool IsSignedBy(std::string_view certificate, std::string_view authority) {
  const X509Ptr subject = FirstCertificate(certificate);
  const X509Ptr issuer = FirstCertificate(authority);
  const bool is_signed = subject && issuer && X509_verify(subject.get(), X509_get0_pubkey(issuer.get())) == 1;
  ERR_clear_error();
  return is_signed;
}

bool WasIssuedByJobgate(std::string_view certificate) {
  const X509Ptr read = FirstCertificate(certificate);
  std::array<char, 128> issuer{};
  return read &&
         X509_NAME_get_text_by_NID(X509_get_issuer_name(read.get()), NID_commonName, issuer.data(), issuer.size()) >
             0 &&
         std::string_view(issuer.data()).starts_with(kAuthorityName);
}

bool CoversName(std::string_view certificate, const std::string& name) {
  const X509Ptr read = FirstCertificate(certificate);
  if (!read) return false;
  if (ParseIpAddress(name)) return X509_check_ip_asc(read.get(), name.c_str(), 0) == 1;
  return X509_check_host(read.get(), name.data(), name.size(), X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, nullptr) == 1;
}

std::vector<std::string> SplitCertificates(std::string_view bundle) {
  std::vector<std::string> texts;
  for (const X509Ptr& certificate : ReadCertificates(bundle)) texts.push_back(CertificatePem(certificate.get()));
  return texts;
}

}  // namespace jobgate
