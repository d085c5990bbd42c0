#pragma once

#include <mutex>
#include <stop_token>
#include <string>

#include "base/time.h"
#include "kube/client/client.h"

namespace jobgate {

// A kubeconfig's `auth-provider: oidc`: an ID token, which is renewed at its issuer when it expires. Threads and
// clients may share one, and must, since an issuer may take each refresh token only once.
class OidcLogin {
 public:
  struct Tokens {
    std::string id;
    std::string refresh;
  };
  struct Options {
    std::string issuer;
    std::string client_id;
    std::string client_secret;
    CredentialSource authority;  // The issuer's CA.
    std::string kubeconfig;      // The file that renewed tokens are written to, so that kubectl goes on working.
    std::string user;            // Their entry in it.
  };

  OidcLogin(Options options, Tokens tokens) : options_(std::move(options)), tokens_(std::move(tokens)) {}

  // Throws Failure if the token has expired and cannot be renewed.
  std::string IdToken(const std::stop_token& stop);

 private:
  Response AskIssuer(const std::string& url, const std::string& form, bool with_login,
                     const std::stop_token& stop) const;
  Tokens Renew(const std::stop_token& stop) const;

  const Options options_;
  std::mutex mutex_;
  Tokens tokens_;
};

// When a JWT expires. Throws Failure if `token` is not one.
Time ExpiryOfJwt(std::string_view token);

}  // namespace jobgate
