#include "kinds/skypilot/skypilot.h"

#include <re2/re2.h>

namespace jobgate::skypilot {
namespace {

void FindSecrets(const Cell& value, bool is_secret, std::vector<std::string>& secrets) {
  static const RE2 kSecretKey("(?i)^secrets$|secret$|secret_|token|passw|credential|authorization|_key$|apikey");
  static const RE2 kPlaceholder(R"(\$\{\w+\})");
  for (const Cell& child : value.children())
    FindSecrets(child, is_secret || (value.is_object() && RE2::PartialMatch(child.key(), kSecretKey)), secrets);
  if (is_secret && (value.is_string() || value.is_number())) {
    std::string secret = value.is_string() ? std::string(value.text()) : DumpJson(value);
    if (!RE2::FullMatch(secret, kPlaceholder)) secrets.push_back(std::move(secret));
  }
}

}  // namespace

KnownCredentials CredentialsOf(const Cell& request) {
  std::vector<std::string> secrets;
  FindSecrets(request, /*is_secret=*/false, secrets);
  return KnownCredentials(request, secrets);
}

}  // namespace jobgate::skypilot
