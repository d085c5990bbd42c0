#pragma once

#include <openssl/x509.h>

#include <memory>
#include <string_view>
#include <vector>

#include "base/time.h"

// Ownership and errors for OpenSSL's C interface.
namespace jobgate {

template <typename T, auto kFree>
struct OpenSslDeleter {
  void operator()(T* object) const { kFree(object); }
};
template <typename T, auto kFree>
using OpenSslPtr = std::unique_ptr<T, OpenSslDeleter<T, kFree>>;

using X509Ptr = OpenSslPtr<X509, X509_free>;
using KeyPtr = OpenSslPtr<EVP_PKEY, EVP_PKEY_free>;

// Returns none unless every certificate in the text can be read, so half a file is never taken for a whole one.
std::vector<X509Ptr> ReadCertificates(std::string_view pem);
// Returns null if there is no key, or it needs a passphrase.
KeyPtr ReadPrivateKey(std::string_view pem);
Time ReadAsn1Time(const ASN1_TIME* time);

// Unless `succeeded`, throws Failure: "`what`: OpenSSL's reason".
void RequireOpenSsl(bool succeeded, std::string_view what);

}  // namespace jobgate
