#pragma once

#include <string>

#include "webhook/https/tls_identity.h"

namespace jobgate {

// An empty path is not read.
struct CertificatePaths {
  std::string certificate;
  std::string key;
  std::string client_authorities;
};

// Keeps a TlsIdentity in step with supplied files, which it only ever reads. For one thread.
class CertificateFiles {
 public:
  // Throws Failure if the files cannot be used.
  CertificateFiles(CertificatePaths paths, TlsIdentity& identity);

  // Reads the files again, and uses them if their content has changed. While they cannot be used, as halfway through a
  // renewal, it keeps the certificate in use and returns false. It logs each error once.
  bool Reload();

 private:
  void Load();

  CertificatePaths paths_;
  TlsIdentity* identity_;
  std::optional<KeyPair> pair_;
  std::optional<std::string> client_authorities_;
  std::string last_error_;
};

// Serves `pair`, and logs that it does. Throws as TlsIdentity::Use does.
void ServeCertificate(TlsIdentity& identity, const KeyPair& pair);

}  // namespace jobgate
