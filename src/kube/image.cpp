#include "kube/names.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate {
namespace {

// References are scanned by hand, since compiling patterns for them would take a tenth of a one-file lint.
bool IsImageLetter(char c) { return (c >= 'a' && c <= 'z') || IsDigit(c); }

bool IsMadeOf(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// Runs of letters and digits, joined by dashes or by one of `joints`.
bool IsJoinedWords(std::string_view text, std::initializer_list<std::string_view> joints) {
  while (true) {
    const size_t word_end = std::ranges::find_if_not(text, IsImageLetter) - text.begin();
    if (word_end == 0) return false;
    if (word_end == text.size()) return true;
    text.remove_prefix(word_end);
    const std::string_view joint = text.substr(0, std::ranges::find_if(text, IsImageLetter) - text.begin());
    if (!IsMadeOf(joint, "-") && !Contains(joints, joint)) return false;
    text.remove_prefix(joint.size());
  }
}

bool IsRegistry(std::string_view host) {
  if (const size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    if (!IsMadeOf(host.substr(colon + 1), "0123456789")) return false;
    host = host.substr(0, colon);
  }
  if (!host.starts_with('[') || !host.ends_with(']')) return IsJoinedWords(host, {"."});
  return IsMadeOf(host.substr(1, host.size() - 2), "0123456789abcdef:");
}

bool IsTag(std::string_view tag) {
  return !tag.empty() && tag[0] != '.' && tag[0] != '-' &&
         std::ranges::all_of(tag, [](char c) { return IsAsciiAlphanumeric(c) || c == '_' || c == '.' || c == '-'; });
}

bool IsDigest(std::string_view digest) {
  const std::string_view algorithm = digest.substr(0, 7);
  const size_t digits = algorithm == "sha256:" ? 64 : algorithm == "sha384:" ? 96 : algorithm == "sha512:" ? 128 : 0;
  return digits > 0 && digest.size() == algorithm.size() + digits && IsMadeOf(digest.substr(7), "0123456789abcdef");
}

}  // namespace

std::optional<ImageReference> ParseImage(std::string_view text) {
  constexpr size_t kLongestName = 255;
  constexpr size_t kNone = std::string_view::npos;
  constexpr size_t kLongestTag = 128;

  ImageReference image;
  if (const size_t at = text.find('@'); at != kNone) {
    image.digest = text.substr(at + 1);
    text = text.substr(0, at);
    if (!IsDigest(image.digest)) return std::nullopt;
  }
  if (const size_t colon = text.rfind(':'); colon != kNone && text.find('/', colon) == kNone) {
    image.tag = text.substr(colon + 1);
    text = text.substr(0, colon);
    if (image.tag.size() > kLongestTag || !IsTag(image.tag)) return std::nullopt;
  }

  // The first part is a registry only if it could not be a Docker Hub account.
  const size_t slash = text.find('/');
  const std::string first = Lower(text.substr(0, slash));
  if (slash != kNone && (first.find_first_of(".:") != kNone || first == "localhost" || !text.starts_with(first))) {
    if (!IsRegistry(first)) return std::nullopt;
    image.registry = first;
    text.remove_prefix(slash + 1);
  }
  if (image.registry.empty() || image.registry == "index.docker.io") image.registry = "docker.io";
  image.repository = text;
  if (text.size() > kLongestName || !IsJoinedWords(image.repository, {".", "/", "_", "__"})) return std::nullopt;
  if (image.registry == "docker.io" && text.find('/') == kNone) image.repository.insert(0, "library/");
  return image;
}

}  // namespace jobgate
