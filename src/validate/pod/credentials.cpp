#include <algorithm>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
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

bool HoldsCredential(std::string_view name, std::string_view value) {
  if (value.size() < kShortestPassword) return false;
  if (IsNamedAsCredential(name, value) || IsIssuedToken(value)) return !StandsForSomethingElse(value);
  const std::string_view password = PasswordInUrl(value);
  return password.size() >= kShortestPassword && !StandsForSomethingElse(password);
}

void WarnOfPlainCredentials(const Role& /*role*/, const Container& container, Findings& out) {
  for (const Node variable : container.node["env"].items()) {
    const Node value = variable["value"];
    const std::string_view name = variable["name"].text();
    if (!HoldsCredential(name, value.text())) continue;
    out.Warn(value,
             fmt::format("{} seems to hold a credential, which anyone who can read the job can see", Quote(name)),
             "put it in a Secret, and use valueFrom.secretKeyRef");
  }
}

constexpr Rule kCredentialRules[] = {
    {.id = "pod/plain-credential",
     .severity = Severity::kWarning,
     .why = "A token or password written as a variable's value is shown to everyone who can read the job or its pods, "
            "and ends up in version control. The finding never holds the value.",
     .example = R"(containers:
  - name: main
    image: busybox
    env: [{name: DB_PASSWORD, value: correct-horse-battery}]
)",
     .fix = "Put it in a Secret, and use valueFrom.secretKeyRef.",
     .about_secret = true,
     .check = EachContainer<WarnOfPlainCredentials>},
};

}  // namespace

RuleTable CredentialRules() { return kCredentialRules; }

}  // namespace jobgate::pod
