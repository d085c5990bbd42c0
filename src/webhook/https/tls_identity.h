#pragma once

#include <openssl/types.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "webhook/certificates/certificate.h"
#include "webhook/https/latest.h"

namespace jobgate {

// What a server presents to new connections. Open connections keep what they began with. Threads may share it.
class TlsIdentity {
 public:
  // Starts with a certificate for loopback that nobody trusts, made in memory.
  TlsIdentity();

  // Both throw Failure, and change nothing, if a text cannot be read or the key is not the certificate's.
  void Use(const KeyPair& pair);
  // A client that shows a certificate must show one that these authorities (PEM) signed.
  void TrustClients(const std::string& authorities);

  std::shared_ptr<SSL_CTX> context() const { return context_.Get(); }
  Time expiry() const;

 private:
  void Rebuild(const KeyPair& pair, const std::optional<std::string>& client_authorities);

  std::mutex changing_;
  KeyPair pair_;
  std::optional<std::string> client_authorities_;
  Latest<SSL_CTX> context_;
};

}  // namespace jobgate
