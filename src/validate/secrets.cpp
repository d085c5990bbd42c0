#include "validate/secrets.h"

#include <re2/re2.h>

#include <algorithm>

#include "document/text.h"

namespace jobgate {
namespace {

constexpr size_t kShortestPassword = 4;
constexpr size_t kShortestKey = 8;
constexpr size_t kShortestIssuedToken = 20;

// How the names of variables end, in lower case.
constexpr std::string_view kPasswordEndings[] = {"password", "passwd", "passphrase"};
constexpr std::string_view kKeyEndings[] = {"api_key",     "apikey",      "secret_key",   "access_key",
                                            "private_key", "account_key", "client_secret"};
// These also name things that are no secret: a Secret, or a tokenizer's special token.
constexpr std::string_view kVagueEndings[] = {"token", "secret"};
constexpr std::string_view kHarmlessEndings[] = {"pull_secret", "tls_secret", "eos_token", "bos_token",  "pad_token",
                                                 "unk_token",   "sep_token",  "cls_token", "mask_token", "stop_token"};
// How the tokens of Hugging Face, GitHub, GitLab, Slack and some model APIs start.
constexpr std::string_view kIssuedPrefixes[] = {"hf_",    "ghp_",  "gho_",  "ghs_", "github_pat_",
                                                "glpat-", "xoxb-", "xoxp-", "sk-"};
constexpr std::string_view kPlaceholderMarks[] = {"$(",  "${",       "{{",      "your",  "xxxx",       "****",
                                                  "...", "changeme", "replace", "dummy", "placeholder"};

bool EndsWithAny(std::string_view name, Words endings) {
  const auto same_letter = [](char lower, char any) { return lower == any || lower == any - 'A' + 'a'; };
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    return name.size() >= ending.size() && std::equal(ending.rbegin(), ending.rend(), name.rbegin(), same_letter);
  });
}

// A reference, a path, a switch, or text that is still to be filled in.
bool StandsForSomethingElse(std::string_view value) {
  if (value.find_first_of("/$<[") == 0 || value.starts_with("./") || value.starts_with("vault:")) return true;
  const std::string lower = Lower(value);
  return Contains({"true", "false", "none", "null", "empty"}, lower) ||
         std::ranges::any_of(kPlaceholderMarks, [&](auto mark) { return lower.find(mark) != std::string::npos; });
}

bool IsPlainWords(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return (c >= 'a' && c <= 'z') || c == '-' || c == '.'; });
}

bool IsNamedAsCredential(std::string_view name, std::string_view value) {
  if (EndsWithAny(name, kPasswordEndings)) return true;
  if (value.size() < kShortestKey) return false;
  if (EndsWithAny(name, kKeyEndings)) return true;
  return EndsWithAny(name, kVagueEndings) && !EndsWithAny(name, kHarmlessEndings) && !IsPlainWords(value);
}

bool IsIssuedToken(std::string_view value) {
  if (value.size() < kShortestIssuedToken) return false;
  if (value.starts_with("-----BEGIN")) return value.find("PRIVATE KEY") != std::string_view::npos;
  // A name such as hf_datasets_cache_folder starts the same way, but has no capitals.
  return std::ranges::any_of(kIssuedPrefixes, [&](auto prefix) { return value.starts_with(prefix); }) &&
         std::ranges::any_of(value, [](char c) { return c >= 'A' && c <= 'Z'; }) &&
         std::ranges::all_of(value, [](char c) { return IsAsciiAlphanumeric(c) || c == '_' || c == '-'; });
}

// The password of scheme://user:password@host, if there is one.
std::string_view PasswordInUrl(std::string_view value) {
  const size_t scheme_end = value.find("://");
  if (scheme_end == std::string_view::npos) return {};
  std::string_view authority = value.substr(scheme_end + 3);
  authority = authority.substr(0, authority.find_first_of("/?#, "));
  const size_t at = authority.rfind('@');
  const size_t colon = authority.find(':');
  return at != std::string_view::npos && colon < at ? authority.substr(colon + 1, at - colon - 1) : std::string_view();
}

}  // namespace

bool HoldsCredential(std::string_view name, std::string_view value) {
  if (value.size() < kShortestPassword) return false;
  if (IsNamedAsCredential(name, value) || IsIssuedToken(value)) return !StandsForSomethingElse(value);
  const std::string_view password = PasswordInUrl(value);
  return password.size() >= kShortestPassword && !StandsForSomethingElse(password);
}

bool MayHoldCredential(std::string_view text) {
  static const RE2 kCredential(
      // A token that says who issued it.
      R"(\b(hf_|gh[pos]_|github_pat_|glpat-|xox[bp]-|sk-)[\w-]{16})"
      // A password in a URL.
      R"(|://[^/\s:]+:[^/\s@]+@)"
      // A telling name, as a key or as a variable's name above its value.
      R"(|(?i:(password|passwd|passphrase|token|secret|(api|access|secret|private).?key)["']?)"
      R"((,?(\s|\\t)*["']?value(from)?["']?)?[ \t]*[:=][ \t]*[^\s{]))");
  return RE2::PartialMatch(text, kCredential);
}

}  // namespace jobgate
