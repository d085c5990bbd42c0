#include "kube/names.h"

#include "base/text.h"

#include <array>

namespace jobgate {
namespace {

bool IsLowerLetter(char c) { return c >= 'a' && c <= 'z'; }
bool IsLowerAlphanumeric(char c) { return IsLowerLetter(c) || IsDigit(c); }

struct Alphabet {
  enum class Place : uint8_t { kNowhere, kWithin, kAnywhere };

  constexpr Alphabet(bool has_capitals, std::string_view inner, size_t longest, std::string_view how)
      : max_length(longest), advice(how) {
    for (const char c : inner) places[static_cast<unsigned char>(c)] = Place::kWithin;
    for (size_t c = 0; c < places.size(); ++c) {
      if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || (has_capitals && c >= 'A' && c <= 'Z'))
        places[c] = Place::kAnywhere;
    }
  }

  bool Has(char c) const { return places[static_cast<unsigned char>(c)] != Place::kNowhere; }
  bool is_edge(char c) const { return places[static_cast<unsigned char>(c)] == Place::kAnywhere; }

  std::array<Place, 256> places{};  // Where in a name each byte may stand.
  size_t max_length;
  std::string_view advice;
};

constexpr Alphabet kLabelAlphabet{/*has_capitals=*/false, "-", kMaxLabelLength, "use lower-case letters, digits and -"};
constexpr Alphabet kSubdomainAlphabet{/*has_capitals=*/false, "-.", kMaxSubdomainLength,
                                      "use lower-case letters, digits, - and ."};
constexpr Alphabet kValueAlphabet{/*has_capitals=*/true, "-_.", kMaxLabelLength, "use letters, digits, -, _ and ."};

NameFault StrayCharacter(std::string_view name, size_t at, std::string_view advice) {
  size_t length = 1;
  while (at + length < name.size() && !StartsCharacter(name[at + length])) ++length;
  return {fmt::format("has the character {}", Quote(name.substr(at, length))), std::string(advice)};
}

std::optional<NameFault> FindAlphabetFault(std::string_view name, const Alphabet& alphabet) {
  if (name.empty()) return NameFault{"is empty", std::string(alphabet.advice)};
  for (size_t at = 0; at < name.size(); ++at) {
    if (!alphabet.Has(name[at])) {
      return StrayCharacter(name, at, alphabet.advice);
    }
  }
  if (!alphabet.is_edge(name.front()) || !alphabet.is_edge(name.back())) {
    return NameFault{"starts or ends with punctuation", "start and end it with a letter or a digit"};
  }
  if (name.size() > alphabet.max_length) {
    return NameFault{fmt::format("has {} characters, above the {} allowed", name.size(), alphabet.max_length),
                     "shorten it by " + Count(static_cast<int64_t>(name.size() - alphabet.max_length), "character")};
  }
  return std::nullopt;
}

std::optional<NameFault> FindSubdomainFault(std::string_view name) {
  if (auto fault = FindAlphabetFault(name, kSubdomainAlphabet)) return fault;
  for (size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    if (!IsLowerAlphanumeric(name[dot - 1]) || !IsLowerAlphanumeric(name[dot + 1])) {
      return NameFault{"has punctuation next to a dot", "put a letter or a digit on both sides of each dot"};
    }
  }
  return std::nullopt;
}

std::optional<NameFault> InPart(std::string_view part, std::optional<NameFault> fault) {
  if (fault) fault->problem += fmt::format(" in the part {} the /", part);
  return fault;
}

std::optional<NameFault> FindQualifiedFault(std::string_view name) {
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos) return FindAlphabetFault(name, kValueAlphabet);
  if (auto fault = InPart("before", FindSubdomainFault(name.substr(0, slash)))) return fault;
  return InPart("after", FindAlphabetFault(name.substr(slash + 1), kValueAlphabet));
}

std::optional<NameFault> FindDomainPathFault(std::string_view name) {
  constexpr std::string_view kAdvice = "write it as example.com/name";
  const size_t slash = name.find('/');
  if (slash == std::string_view::npos || slash + 1 == name.size()) {
    return NameFault{"is not a domain and a path", std::string(kAdvice)};
  }
  if (auto fault = InPart("before", FindSubdomainFault(name.substr(0, slash)))) return fault;
  for (size_t at = slash; at < name.size(); ++at) {
    if (!IsAsciiAlphanumeric(name[at]) &&
        std::string_view("/-._~%!$&'()*+,;=:").find(name[at]) == std::string_view::npos) {
      return StrayCharacter(name, at, kAdvice);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<NameFault> FindNameFault(std::string_view name, NameFormat format) {
  switch (format) {
    case NameFormat::kServiceName:
      if (!name.empty() && IsDigit(name[0])) return NameFault{"starts with a digit", "start it with a letter"};
      return FindAlphabetFault(name, kLabelAlphabet);
    case NameFormat::kDnsLabel:
      return FindAlphabetFault(name, kLabelAlphabet);
    case NameFormat::kDnsSubdomain:
      return FindSubdomainFault(name);
    case NameFormat::kQualifiedName:
      return FindQualifiedFault(name);
    case NameFormat::kLabelValue:
      return name.empty() ? std::nullopt : FindAlphabetFault(name, kValueAlphabet);
    case NameFormat::kDomainPath:
      break;
  }
  return FindDomainPathFault(name);
}

bool IsValidNamePrefix(std::string_view prefix, NameFormat format) {
  if (prefix.size() < 2 || !prefix.ends_with('-')) return IsValidName(prefix, format);
  return IsValidName(std::string(prefix.substr(0, prefix.size() - 2)) + "a", format);
}

}  // namespace jobgate
