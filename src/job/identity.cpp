#include "job/identity.h"

#include <fmt/format.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <functional>
#include <stdexcept>

#include "base/budget.h"
#include "base/text.h"

namespace jobgate {

std::string Sha256(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  if (SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data()) == nullptr)
    throw std::runtime_error("OpenSSL offers no SHA-256");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

std::vector<double> SizesOf(const Finding& finding) {
  if (finding.inputs) return finding.inputs->sizes;
  return finding.magnitude ? std::vector{*finding.magnitude} : std::vector<double>();
}

bool IsNoLarger(const std::vector<double>& sizes, const std::vector<double>& known) {
  return sizes.size() <= known.size() && std::equal(sizes.begin(), sizes.end(), known.begin(), std::less_equal());
}

std::string Fingerprint(const Json& value) {
  constexpr size_t kLongest = 256;
  std::string text = DumpJson(value);
  Budget::Spend(text.size());
  return text.size() <= kLongest ? text : fmt::format("#{}-{:016x}", text.size(), HashText(text));
}

Identity IdentityOf(const Finding& finding, const Json& object) {
  Identity identity{.rule = finding.rule, .policy = finding.policy, .place = finding.subject};
  if (finding.inputs) identity.inputs = finding.inputs->digest;
  if (!finding.subject.empty()) return identity;
  const Tree tree(object);
  Field at = tree.root();
  for (const Path::Step& step : finding.path.steps()) {
    if (const auto* key = std::get_if<std::string>(&step)) {
      at = at[std::string_view(*key)];
      identity.place += (identity.place.empty() ? "" : ".") + *key;
    } else {
      at = at.item(std::get<size_t>(step));
      identity.place += fmt::format("[{}]", at["name"].is_string() ? Fingerprint(at["name"].json()) : "");
    }
  }
  if (at && !at.json().is_structured() && !finding.magnitude && !finding.about_secret)
    identity.value = Fingerprint(at.json());
  if (identity.value.starts_with('#')) identity.inputs += Sha256(at.text());
  if (!finding.detail.empty()) identity.value += (identity.value.empty() ? "" : " ") + finding.detail;
  return identity;
}

}  // namespace jobgate
