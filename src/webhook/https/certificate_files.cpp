#include "webhook/https/certificate_files.h"

#include <fmt/core.h>

#include <utility>

#include "base/failure.h"
#include "base/file.h"
#include "base/log.h"

namespace jobgate {

void ServeCertificate(TlsIdentity& identity, const KeyPair& pair) {
  identity.Use(pair);
  const bool expired = identity.expiry() <= CurrentTime();
  Log(expired ? LogLevel::kError : LogLevel::kInfo,
      expired ? "serving an expired certificate" : "serving a certificate",
      {{"expires", FormatTime(identity.expiry())}});
}

CertificateFiles::CertificateFiles(CertificatePaths paths, TlsIdentity& identity)
    : paths_(std::move(paths)), identity_(&identity) {
  Load();
}

void CertificateFiles::Load() {
  if (!paths_.certificate.empty()) {
    KeyPair pair{ReadFile(paths_.certificate), ReadFile(paths_.key)};
    try {
      if (pair != pair_) ServeCertificate(*identity_, pair);
    } catch (const Failure& failure) {
      throw Failure(fmt::format("cannot use {} with {}: {}", paths_.certificate, paths_.key, failure.what()));
    }
    pair_ = std::move(pair);
  }
  if (!paths_.client_authorities.empty()) {
    std::string authorities = ReadFile(paths_.client_authorities);
    try {
      if (authorities != client_authorities_) identity_->TrustClients(authorities);
    } catch (const Failure& failure) {
      throw Failure(fmt::format("cannot use {}: {}", paths_.client_authorities, failure.what()));
    }
    client_authorities_ = std::move(authorities);
  }
}

bool CertificateFiles::Reload() {
  try {
    Load();
    last_error_.clear();
    return true;
  } catch (const Failure& failure) {
    if (std::exchange(last_error_, failure.what()) != failure.what()) {
      Log(LogLevel::kError, "keeping the certificate in use", {{"error", last_error_}});
    }
    return false;
  }
}

}  // namespace jobgate
