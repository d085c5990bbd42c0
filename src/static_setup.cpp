// Linked only into the static binary, which may run on any distribution, or in an empty root.
#include <nss.h>
#include <unistd.h>

#include <cstdlib>
#include <initializer_list>

namespace {

[[gnu::constructor]] void DependOnNoDistribution() {
  // These two are inside glibc. For any other source in nsswitch.conf it would load a library of the host's, which was
  // built for another glibc.
  __nss_configure_lookup("hosts", "files dns");

  // OpenSSL looks for the system's CAs only where Debian keeps them.
  for (const char* bundle : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no thread has started.
    if (access(bundle, R_OK) == 0) setenv("SSL_CERT_FILE", bundle, /*replace=*/0);
  }
}

}  // namespace
