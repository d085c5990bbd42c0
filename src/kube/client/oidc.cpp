#include "kube/client/oidc.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/failure.h"
#include "base/text.h"
#include "document/field.h"
#include "kube/client/config.h"
#include "kube/client/endpoint.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kRenewIdTokenWithin{10};

Failure RenewalFailure(std::string_view cause) {
  return Failure(fmt::format("cannot renew the kubeconfig's OIDC id-token: {}", cause));
}

std::string TextIn(const Json& object, const char* key) { return std::string(Tree(object).root()[key].text()); }

}  // namespace

Time ExpiryOfJwt(std::string_view token) {
  const std::vector<std::string_view> parts = Split(token, '.');
  std::string payload(parts.size() == 3 ? parts[1] : "");
  std::ranges::replace(payload, '-', '+');
  std::ranges::replace(payload, '_', '/');
  payload.append((4 - payload.size() % 4) % 4, '=');
  Json claims;
  try {
    claims = ParseJson(DecodeBase64(payload).value_or(""));
  } catch (const Failure&) {
    // The parser's message could quote the token.
    throw Failure("the kubeconfig's OIDC id-token is not a JWT");
  }
  const double seconds = claims.contains("exp") && claims["exp"].is_number() ? claims["exp"].get<double>() : 0;
  return Time(std::chrono::seconds(static_cast<int64_t>(std::clamp(seconds, 0.0, 1e11))));
}

std::string OidcLogin::IdToken(const std::stop_token& stop) {
  const std::lock_guard lock(mutex_);
  if (!tokens_.id.empty() && ExpiryOfJwt(tokens_.id) > CurrentTime() + kRenewIdTokenWithin) return tokens_.id;
  if (tokens_.refresh.empty()) throw RenewalFailure("there is no refresh-token; log in again");
  // A refresh token must not be used up if the next one cannot be kept.
  RequireWritableKubeconfig(options_.kubeconfig);
  tokens_ = Renew(stop);
  SaveOidcTokens(options_.kubeconfig, options_.user, tokens_.id, tokens_.refresh);
  return tokens_.id;
}

// A GET, or with a `form` a POST.
Response OidcLogin::AskIssuer(const std::string& url, const std::string& form, bool with_login,
                              const std::stop_token& stop) const {
  const Endpoint endpoint = ParseEndpoint(url);
  if (!endpoint.tls && !endpoint.is_loopback()) throw RenewalFailure(QuoteUrl(url) + " does not use TLS");
  const size_t path = std::min(url.find('/', url.find("://") + 3), url.size());
  ClusterConfig issuer{.server = url.substr(0, path), .authority = options_.authority};
  if (with_login) issuer.basic_login = EscapeUrl(options_.client_id) + ":" + EscapeUrl(options_.client_secret);
  return Client(std::move(issuer))
      .Send({.method = form.empty() ? "GET" : "POST",
             .url = path < url.size() ? url.substr(path) : "/",
             .body = form,
             .content_type = "application/x-www-form-urlencoded",
             .stop = stop});
}

OidcLogin::Tokens OidcLogin::Renew(const std::stop_token& stop) const {
  std::string_view issuer = options_.issuer;
  if (issuer.ends_with('/')) issuer.remove_suffix(1);
  const Response described = AskIssuer(fmt::format("{}/.well-known/openid-configuration", issuer), "", false, stop);
  if (!described.ok())
    throw RenewalFailure(fmt::format("cannot read the issuer {}: {}", QuoteUrl(issuer), described.error));
  const std::string url = TextIn(described.body, "token_endpoint");
  if (url.empty()) throw RenewalFailure(fmt::format("the issuer {} names no token_endpoint", QuoteUrl(issuer)));

  // An issuer takes the client's secret in a header or in the form, and client-go tries them in this order.
  std::string form = "grant_type=refresh_token&refresh_token=" + EscapeUrl(tokens_.refresh);
  Response answer = AskIssuer(url, form, true, stop);
  if (!answer.ok()) {
    form += "&client_id=" + EscapeUrl(options_.client_id);
    if (!options_.client_secret.empty()) form += "&client_secret=" + EscapeUrl(options_.client_secret);
    answer = AskIssuer(url, form, false, stop);
  }
  if (const std::string code = TextIn(answer.body, "error"); !code.empty()) {
    throw RenewalFailure(fmt::format("the issuer answered {}; log in again", Quote(code)));
  }
  if (!answer.ok()) throw RenewalFailure(answer.error);
  Tokens renewed{TextIn(answer.body, "id_token"), TextIn(answer.body, "refresh_token")};
  if (renewed.id.empty()) throw RenewalFailure("the issuer's answer has no id_token");
  if (renewed.refresh.empty()) renewed.refresh = tokens_.refresh;
  return renewed;
}

}  // namespace jobgate
