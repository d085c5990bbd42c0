#include "validate/image.h"

#include <re2/re2.h>

#include "document/text.h"

namespace jobgate {

std::optional<ImageReference> ParseImage(std::string_view text) {
  constexpr size_t kLongestName = 255;
  constexpr size_t kNone = std::string_view::npos;
  static const RE2 kRegistry(
      R"((\[[0-9a-f:]+\]|[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*)(:\d+)?)");
  static const RE2 kRepository("[a-z0-9]+(([./]|__?|-+)[a-z0-9]+)*");
  static const RE2 kTag(R"(\w[\w.-]*)");
  static const RE2 kDigest("sha256:[0-9a-f]{64}|sha384:[0-9a-f]{96}|sha512:[0-9a-f]{128}");
  constexpr size_t kLongestTag = 128;

  ImageReference image;
  if (const size_t at = text.find('@'); at != kNone) {
    image.digest = text.substr(at + 1);
    text = text.substr(0, at);
    if (!RE2::FullMatch(image.digest, kDigest)) return std::nullopt;
  }
  if (const size_t colon = text.rfind(':'); colon != kNone && text.find('/', colon) == kNone) {
    image.tag = text.substr(colon + 1);
    text = text.substr(0, colon);
    if (image.tag.size() > kLongestTag || !RE2::FullMatch(image.tag, kTag)) return std::nullopt;
  }

  // The first part is a registry only if it could not be a Docker Hub account.
  const size_t slash = text.find('/');
  const std::string first = Lower(text.substr(0, slash));
  if (slash != kNone && (first.find_first_of(".:") != kNone || first == "localhost" || !text.starts_with(first))) {
    if (!RE2::FullMatch(first, kRegistry)) return std::nullopt;
    image.registry = first;
    text.remove_prefix(slash + 1);
  }
  if (image.registry.empty() || image.registry == "index.docker.io") image.registry = "docker.io";
  image.repository = text;
  if (text.size() > kLongestName || !RE2::FullMatch(image.repository, kRepository)) return std::nullopt;
  if (image.registry == "docker.io" && text.find('/') == kNone) image.repository.insert(0, "library/");
  return image;
}

}  // namespace jobgate
