#pragma once

#include <string>

#include "https/tls_identity.h"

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

  // Compares content, so a swapped symlink is seen as any edit is. Files that cannot be used, as halfway through a
  // renewal, leave what was in use. Returns false for as long as that is so, and logs it once.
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
