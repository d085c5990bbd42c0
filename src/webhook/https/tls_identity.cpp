#include "webhook/https/tls_identity.h"

#include <openssl/ssl.h>

#include "base/openssl.h"

namespace jobgate {
namespace {

std::shared_ptr<SSL_CTX> NewServerContext() {
  std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* raw = context.get();
  RequireOpenSsl(raw != nullptr && SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION) == 1 &&
                     SSL_CTX_set_cipher_list(raw, "ECDHE+AESGCM:ECDHE+CHACHA20") == 1,
                 "cannot set up TLS");
  // Sessions are not resumed, since a resumed one would skip the check against a client CA that has since changed.
  SSL_CTX_set_options(raw, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_session_cache_mode(raw, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(raw, 0);
  // An idle connection holds no buffers, and a record takes one read, not two.
  SSL_CTX_set_mode(raw, SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(raw, 1);
  return context;
}

void PresentPair(SSL_CTX* context, const KeyPair& pair) {
  const std::vector<X509Ptr> chain = ReadCertificates(pair.certificate);
  RequireOpenSsl(!chain.empty(), "the certificate is not PEM, or is cut short");
  const KeyPtr key = ReadPrivateKey(pair.key);
  RequireOpenSsl(key != nullptr, "the key is not PEM, is cut short, or needs a passphrase");
  RequireOpenSsl(KeyMatches(pair), "the key does not belong to the certificate");
  RequireOpenSsl(SSL_CTX_use_certificate(context, chain[0].get()) == 1, "cannot use the certificate");
  RequireOpenSsl(SSL_CTX_use_PrivateKey(context, key.get()) == 1, "cannot use the key");
  for (size_t i = 1; i < chain.size(); ++i) {
    RequireOpenSsl(SSL_CTX_add1_chain_cert(context, chain[i].get()) == 1, "cannot use the certificate's chain");
  }
}

// The handshake passes without a certificate, since the kubelet's probes have none.
void AskForClientCertificates(SSL_CTX* context, std::string_view pem) {
  const std::vector<X509Ptr> authorities = ReadCertificates(pem);
  RequireOpenSsl(!authorities.empty(), "the client CA is not PEM, or is cut short");
  for (const X509Ptr& authority : authorities) {
    RequireOpenSsl(X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get()) == 1 &&
                       SSL_CTX_add_client_CA(context, authority.get()) == 1,
                   "cannot use the client CA");
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
}

KeyPair MakeLoopbackCertificate() {
  const Validity validity{CurrentTime() - std::chrono::hours(1), CurrentTime() + std::chrono::days(365)};
  const KeyPair authority = MakeAuthority(validity);
  KeyPair pair = MakeServingCertificate(authority, {"localhost", "127.0.0.1", "::1"}, validity);
  pair.certificate += authority.certificate;
  return pair;
}

}  // namespace

TlsIdentity::TlsIdentity() { Use(MakeLoopbackCertificate()); }

void TlsIdentity::Use(const KeyPair& pair) {
  const std::lock_guard lock(changing_);
  Rebuild(pair, client_authorities_);
  pair_ = pair;
}

void TlsIdentity::TrustClients(const std::string& authorities) {
  const std::lock_guard lock(changing_);
  Rebuild(pair_, authorities);
  client_authorities_ = authorities;
}

void TlsIdentity::Rebuild(const KeyPair& pair, const std::optional<std::string>& client_authorities) {
  std::shared_ptr<SSL_CTX> context = NewServerContext();
  PresentPair(context.get(), pair);
  if (client_authorities) AskForClientCertificates(context.get(), *client_authorities);
  context_.Set(std::move(context));
}

Time TlsIdentity::expiry() const { return ReadAsn1Time(X509_get0_notAfter(SSL_CTX_get0_certificate(context().get()))); }

}  // namespace jobgate
