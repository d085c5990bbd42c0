#include "base/credentials.h"

#include <algorithm>
#include <numeric>
#include <string>

#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kShortestPassword = 4;
constexpr size_t kShortestKey = 8;
constexpr size_t kShortestRandomWord = 12;
constexpr size_t kShortestIssuedToken = 20;
constexpr size_t kNowhere = std::string_view::npos;

// This is how surely a name says that its value is a credential. The surest is last.
enum class NameSays {
  kNothing,
  kSomeKey,       // Most keys are those of a map.
  kAbbreviation,  // PASS and PWD have other meanings too.
  kToken,         // It may also name a Secret, or a tokenizer's special token.
  kApiKey,
  kPassword,
};

// Such names end so, in lower case and without their separators.
constexpr std::string_view kPasswordEndings[] = {"password", "passwd", "passphrase"};
constexpr std::string_view kApiKeyEndings[] = {
    "apikey",    "secretkey",     "accesskey",  "privatekey", "accountkey",   "wandbkey",     "authkey",
    "masterkey", "encryptionkey", "licensekey", "signingkey", "clientsecret", "authorization"};
constexpr std::string_view kTokenEndings[] = {"token", "secret"};
constexpr std::string_view kSomeKeyEndings[] = {"key",       "credential", "credentials", "auth",   "pass",  "pwd",
                                                "signature", "sig",        "login",       "cookie", "bearer"};
constexpr std::string_view kHarmlessEndings[] = {"pullsecret", "tlssecret", "eostoken", "bostoken",  "padtoken",
                                                 "unktoken",   "septoken",  "clstoken", "masktoken", "stoptoken"};
constexpr std::string_view kReferenceEndings[] = {"name", "file", "path", "ref"};
// The tokens of Hugging Face, GitHub, GitLab, Slack, Google and some model APIs start so. A JWT starts with eyJ.
constexpr std::string_view kIssuedPrefixes[] = {"hf_",    "ghp_",      "gho_",  "ghs_",  "ghu_",     "github_pat_",
                                                "glpat-", "xoxb-",     "xoxp-", "sk-",   "ya29.",    "AIza",
                                                "nvapi-", "wandb_v1_", "eyJ",   "pypi-", "dckr_pat_"};
constexpr std::string_view kStandInMarks[] = {"your",    "xxxx",  "****",        "...",     "changeme",  "change_me",
                                              "replace", "dummy", "placeholder", "example", "change-me", "redacted"};
// A demo's own database or dashboard is given these, and everybody knows them.
constexpr std::string_view kDemoPasswords[] = {"password",   "passw0rd", "password123",
                                               "pass",       "admin",    "admin123",
                                               "root",       "secret",   "test",
                                               "testing",    "demo",     "guest",
                                               "default",    "postgres", "mysql",
                                               "redis",      "mlflow",   "minio",
                                               "minio123",   "1234",     "123456",
                                               "12345678",   "grafana",  "airflow",
                                               "minioadmin", "user",     "5241590000000000"};

bool IsCapital(char c) { return c >= 'A' && c <= 'Z'; }
bool IsInWord(char c) { return IsAsciiAlphanumeric(c) || c == '_' || c == '-' || c == '.'; }

bool EndsWithAny(std::string_view name, Words endings) {
  return std::ranges::any_of(endings, [&](std::string_view ending) {
    auto letter = name.rbegin();
    for (auto wanted = ending.rbegin(); wanted != ending.rend(); ++wanted, ++letter) {
      if (wanted != ending.rbegin() && letter != name.rend() && (*letter == '_' || *letter == '-')) ++letter;
      if (letter == name.rend() || (*letter | ' ') != *wanted) return false;
    }
    return true;
  });
}

constexpr uint32_t Stem(const char* s) { return static_cast<uint32_t>(s[0] << 16 | s[1] << 8 | s[2]); }

// This is a quick first test, since it runs on each word of a job. Every ending above holds one of these stems, and few
// other words do.
bool HasCredentialStem(std::string_view name) {
  static constexpr uint32_t kStems[] = {Stem("pas"), Stem("key"), Stem("tok"), Stem("sec"), Stem("aut"), Stem("cre"),
                                        Stem("pwd"), Stem("sig"), Stem("log"), Stem("coo"), Stem("bea")};
  // A bit for each stem passes over nearly all other letters with one test.
  static constexpr auto kBitOf = [](uint32_t stem) { return uint64_t{1} << (stem * 0x9E3779B1U >> 26); };
  static constexpr uint64_t kBits = std::accumulate(std::begin(kStems), std::end(kStems), uint64_t{0},
                                                    [](uint64_t bits, uint32_t stem) { return bits | kBitOf(stem); });
  uint32_t last = 0;
  return std::ranges::any_of(name, [&last](char c) {
    last = (last << 8 | static_cast<uint8_t>(c | ' ')) & 0xFFFFFF;
    return (kBits & kBitOf(last)) != 0 && std::find(std::begin(kStems), std::end(kStems), last) != std::end(kStems);
  });
}

NameSays ReadName(std::string_view name) {
  if (!HasCredentialStem(name)) return NameSays::kNothing;
  if (EndsWithAny(name, kPasswordEndings)) return NameSays::kPassword;
  if (EndsWithAny(name, kApiKeyEndings)) return NameSays::kApiKey;
  if (EndsWithAny(name, kTokenEndings))
    return EndsWithAny(name, kHarmlessEndings) ? NameSays::kNothing : NameSays::kToken;
  const size_t last = name.find_last_of("_-");
  const bool has_parts = last != kNowhere && last > 1;
  if (has_parts && Contains({"pass", "pwd"}, Lower(name.substr(last + 1)))) return NameSays::kAbbreviation;
  if (EndsWithAny(name, kSomeKeyEndings)) return NameSays::kSomeKey;
  // SECRET_KEY_BASE and HF_TOKEN_READ have one more part after such an ending.
  const std::string_view start = has_parts ? name.substr(0, last) : "";
  const bool tells =
      EndsWithAny(start, kPasswordEndings) || EndsWithAny(start, kApiKeyEndings) || EndsWithAny(start, kTokenEndings);
  return tells && !EndsWithAny(name, kReferenceEndings) ? NameSays::kSomeKey : NameSays::kNothing;
}

// Says whether it has a run of letters and digits that is too long and too mixed for a word.
bool LooksRandom(std::string_view value) {
  size_t length = 0;
  size_t changes = 0;
  for (size_t i = 0; i < value.size(); ++i) {
    const char c = value[i];
    if (!IsAsciiAlphanumeric(c) && c != '+') {
      length = changes = 0;
      continue;
    }
    if (++length > 1 && (IsDigit(c) != IsDigit(value[i - 1]) || (IsCapital(c) && !IsCapital(value[i - 1])))) ++changes;
    const bool has_digit = IsDigit(c) || (length > 1 && IsDigit(value[i - 1]));
    if (length >= kShortestRandomWord && (changes > 3 || (changes > 0 && has_digit))) return true;
  }
  return false;
}

// Says whether the value is a variable, a path or a switch, and so no credential itself.
bool StandsForSomethingElse(std::string_view value) {
  if (value.starts_with('$')) return std::ranges::none_of(value.substr(1, 1), IsDigit) && !LooksRandom(value);
  if (value.starts_with('/') || value.starts_with("./") || value.starts_with("~/")) return !LooksRandom(value);
  return value.starts_with('<') || value.starts_with("{{") || value.starts_with("***") || value.starts_with("vault:") ||
         Contains({"true", "false", "none", "null", "empty"}, Lower(value));
}

bool IsIssuedToken(std::string_view word) {
  if (word.size() < kShortestIssuedToken) return false;
  const auto is_capital_or_digit = [](char c) { return IsCapital(c) || IsDigit(c); };
  if (word.starts_with("AKIA") || word.starts_with("ASIA")) return std::ranges::all_of(word, is_capital_or_digit);
  // A name such as hf_datasets_cache_folder starts the same way.
  const auto starts = [word](std::string_view prefix) { return word[0] == prefix[0] && word.starts_with(prefix); };
  return std::ranges::any_of(kIssuedPrefixes, starts) && std::ranges::all_of(word, IsInWord) &&
         (std::ranges::any_of(word, IsCapital) || LooksRandom(word));
}

// Says how surely the text gives a value its name.
enum class Binding {
  kProse,     // A word that follows it: "invalid key 0a1b".
  kLabel,     // After a colon, as in YAML and in an error's chain of causes.
  kAssigned,  // As a variable's or a flag's.
};

bool IsNamedAsCredential(std::string_view name, Binding binding, std::string_view value) {
  // Only the start is read, since many names can lead to one long value.
  constexpr size_t kLongestRead = 100;
  value = value.substr(0, kLongestRead);
  const NameSays says = ReadName(name);
  if (says == NameSays::kNothing || value.empty() || StandsForSomethingElse(value)) return false;
  // Kubernetes names a Secret so, and such a name often ends in a hash.
  if (binding != Binding::kAssigned && (name == "secret" || name == "Secret")) return false;
  if (binding == Binding::kProse || says == NameSays::kSomeKey) {
    // The key of a checkpoint is a path, as in layer1.conv2d3x3weight.
    return LooksRandom(value) && value.substr(0, value.size() - 1).find('.') == kNowhere;
  }
  if (binding == Binding::kAssigned || says == NameSays::kPassword) return true;
  return (name != "token" && name != "authorization") || (value.size() >= kShortestKey && !IsPlainWords(value));
}

// Goes through a text once, word by word.
class CredentialScanner {
 public:
  explicit CredentialScanner(std::string_view text) : text_(text) {}

  std::vector<std::string_view> Scan() {
    for (size_t at = 0; at < text_.size();) {
      const size_t end = EndOfWord(at);
      if (end == at) {
        // The n of an escaped line break is no part of the next word.
        at += Has(at, "\\n") || Has(at, "\\t") ? 2 : 1;
        continue;
      }
      const std::string_view credential = CredentialAt(text_.substr(at, end - at), end);
      if (!credential.empty()) found_.push_back(credential);
      at = credential.empty() ? end : static_cast<size_t>(credential.end() - text_.begin());
    }
    return std::move(found_);
  }

 private:
  bool Has(size_t at, std::string_view part) const { return text_.substr(at).starts_with(part); }
  bool Take(size_t& at, std::string_view part) const {
    const bool has = Has(at, part);
    if (has) at += part.size();
    return has;
  }
  size_t EndOfWord(size_t at) const {
    while (at < text_.size() && IsInWord(text_[at])) ++at;
    return at;
  }
  size_t SkipAny(size_t at, std::string_view characters) const {
    return std::min(text_.find_first_not_of(characters, at), text_.size());
  }
  // Returns where a shell would end the word at `at`. One such word can hold many of the scanner's, so the last answer
  // is kept.
  size_t EndOfRun(size_t at) {
    if (at < run_start_ || at >= run_end_) {
      run_start_ = at;
      run_end_ = std::min(text_.find_first_of(" \t\r\n\"'", at), text_.size());
      while (run_end_ > at && std::string_view(",;)]}\\").find(text_[run_end_ - 1]) != kNowhere) --run_end_;
    }
    return run_end_;
  }

  // Returns the credential that `word`, which ends at `end`, is or names. It is empty if there is none.
  std::string_view CredentialAt(std::string_view word, size_t end) {
    if (IsIssuedToken(word)) return word;
    if (word == "-----BEGIN") return PrivateKeyAfter(end);
    if (Has(end, ":")) {
      if (const std::string_view password = PasswordInAddress(word, end); !password.empty()) return password;
    }
    if (word == "login" || word == "sshpass") login_line_end_ = std::max(login_line_end_, end + kLongestLoginLine);
    if (word == "-p" && end < login_line_end_) return NamedValue("--password", end);
    if (word == "-u" || word == "--user") {
      const std::string_view account = ValueAt(SkipAny(end, " =")).substr(0, kLongestAccount);
      const size_t colon = account.find(':');
      const std::string_view password = colon == kNowhere ? "" : account.substr(colon + 1);
      return !std::ranges::all_of(password, IsDigit) && !StandsForSomethingElse(password) ? password : "";
    }
    return ReadName(word) == NameSays::kNothing ? "" : NamedValue(word, end);
  }

  std::string_view PrivateKeyAfter(size_t at) const {
    constexpr std::string_view kOpening = "PRIVATE KEY-----";
    constexpr size_t kLongestOpening = 40;
    const size_t opening = text_.substr(at, kLongestOpening).find(kOpening);
    if (opening == kNowhere) return {};
    const std::string_view rest = text_.substr(at + opening + kOpening.size());
    return Trim(rest.substr(0, rest.find("-----END")));
  }

  // Finds the password in scheme://user:password@host, in scheme://token@host, or in user:password@host.name/path.
  // `colon` follows `word`.
  std::string_view PasswordInAddress(std::string_view word, size_t colon) {
    const bool has_scheme = Has(colon, "://");
    const size_t start = has_scheme ? colon + 3 : colon - word.size();
    if (next_at_sign_ != kNowhere && next_at_sign_ <= start) next_at_sign_ = text_.find('@', start);
    if (next_at_sign_ == kNowhere || next_at_sign_ - start > kLongestAccount || next_at_sign_ >= EndOfRun(start))
      return {};
    std::string_view account = text_.substr(start, next_at_sign_ - start);
    const size_t separator = account.find(':');
    if (separator == kNowhere) return account.find('/') == kNowhere && LooksRandom(account) ? account : "";
    if (account.find('/') < separator) return {};
    // A password can hold an @ itself, so the host follows the last one.
    const std::string_view after =
        text_.substr(next_at_sign_, std::min(EndOfRun(start) - next_at_sign_, kLongestAccount));
    const size_t last_at_sign = next_at_sign_ + after.substr(0, after.find_first_of("/?#,")).rfind('@');
    const size_t host_end = EndOfWord(last_at_sign + 1);
    const std::string_view host = text_.substr(last_at_sign + 1, host_end - last_at_sign - 1);
    // An image has a tag or a port before the @ of its digest, and a user's name can be oidc:alice@example.com.
    if (host.starts_with("sha") && Has(host_end, ":") && host.find('.') == kNowhere) return {};
    if (!has_scheme && !Has(host_end, "/") && !Has(host_end, ":")) return {};
    const std::string_view password = text_.substr(start + separator + 1, last_at_sign - start - separator - 1);
    const size_t digits = password.find_first_not_of("0123456789");
    const bool is_port = digits != kNowhere && digits > 0 && password[digits] == '/';
    return is_port || StandsForSomethingElse(password) ? "" : password;
  }

  std::string_view NamedValue(std::string_view name, size_t at) {
    const bool is_flag = name.starts_with('-');
    Binding binding = is_flag ? Binding::kAssigned : Binding::kProse;
    at = SkipAny(at, "\\\"']");
    // The value of a variable, or the next item of a list, can be on the next line.
    size_t next = SkipAny(at, ", \t\r\n");
    if (size_t key = SkipAny(next, kQuotes); Take(key, "value") && Has(SkipAny(key, kQuotes), ":")) {
      binding = Binding::kAssigned;
      next = SkipAny(key, kQuotes) + 1;
    } else if (const size_t sign = SkipAny(at, " \t"); Has(sign, "=") || Has(sign, ":")) {
      if (Has(sign, "=")) binding = Binding::kAssigned;
      if (binding == Binding::kProse) binding = Binding::kLabel;
      next = sign + 1;
    } else if (is_flag) {
      if (Take(next, "\\\n")) next = SkipAny(next, " \t");
      if (!Take(next, "- ") && Has(next, "-")) return {};
    }
    if (next == at) return {};
    std::string_view value = ValueAt(SkipAny(next, " \t"));
    for (const std::string_view scheme : {"Bearer ", "Basic ", "Token "}) {
      if (size_t start = value.data() - text_.data(); Take(start, scheme)) {
        value = ValueAt(start);
        binding = Binding::kAssigned;
      }
    }
    return IsNamedAsCredential(name, binding, value) ? value : "";
  }

  std::string_view ValueAt(size_t at) {
    if (Has(at, "\\\"")) ++at;
    if (!Has(at, "\"") && !Has(at, "'")) return text_.substr(at, Has(at, "{") || Has(at, "[") ? 0 : EndOfRun(at) - at);
    std::string_view quoted = text_.substr(at + 1);
    quoted = quoted.substr(0, quoted.find_first_of(Has(at, "'") ? "'\n" : "\"\n"));
    return quoted.substr(0, quoted.find_last_not_of('\\') + 1);
  }

  static constexpr std::string_view kQuotes = R"(\"')";
  static constexpr size_t kLongestAccount = 4096;
  static constexpr size_t kLongestLoginLine = 200;

  std::string_view text_;
  std::vector<std::string_view> found_;
  size_t run_start_ = 0;
  size_t run_end_ = 0;
  size_t next_at_sign_ = 0;    // The next @, once it has been looked for.
  size_t login_line_end_ = 0;  // Up to here, -p gives a password.
};

// Says whether the reader is still to fill the value in, as with <token> and YOUR_KEY.
bool IsStandIn(std::string_view value) {
  const std::string lower = Lower(value);
  const auto has = [&](std::string_view mark) { return lower.find(mark) != std::string::npos; };
  return value.starts_with('<') || has("$(") || has("${") || has("{{") || std::ranges::any_of(kStandInMarks, has);
}

bool IsWorthWarning(std::string_view value) {
  return value.size() >= kShortestPassword && value.find_first_of("/$[") != 0 && !StandsForSomethingElse(value) &&
         !IsStandIn(value) && !Contains(kDemoPasswords, Lower(value));
}

}  // namespace

std::vector<std::string_view> FindCredentials(std::string_view text) { return CredentialScanner(text).Scan(); }

bool MayBeCredential(std::string_view name, std::string_view value) {
  // As a field, these hold the name of a Secret or of one of its keys.
  return IsNamedAsCredential(name, name == "secret" || name == "key" ? Binding::kLabel : Binding::kAssigned, value);
}

bool HoldsCredential(std::string_view name, std::string_view value) {
  if (value.size() < kShortestPassword) return false;
  if (value.starts_with("-----BEGIN")) return value.find("PRIVATE KEY") != kNowhere && IsWorthWarning(value);
  const NameSays says = ReadName(name);
  const bool is_key = says == NameSays::kApiKey || (says == NameSays::kToken && !IsPlainWords(value));
  if (says == NameSays::kPassword || (is_key && value.size() >= kShortestKey) || IsIssuedToken(value))
    return IsWorthWarning(value);
  if (value.find('@') == kNowhere || value.find("://") == kNowhere) return false;
  return std::ranges::any_of(FindCredentials(value), [&](std::string_view found) {
    return value.substr(found.end() - value.begin()).starts_with('@') && IsWorthWarning(found);
  });
}

bool IsDistinctive(std::string_view credential) {
  constexpr size_t kShortestNumber = 6;
  if (credential.size() < kShortestPassword || Contains(kDemoPasswords, Lower(credential))) return false;
  if (std::ranges::all_of(credential, IsDigit)) return credential.size() >= kShortestNumber;
  return credential.size() > kShortestKey || !IsPlainWords(credential);
}

bool IsPlainWords(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return (c >= 'a' && c <= 'z') || c == '-' || c == '.'; });
}

}  // namespace jobgate
