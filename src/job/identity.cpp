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

Sizes SizesOf(const Finding& finding) {
  if (finding.inputs) return finding.inputs->sizes;
  return finding.magnitude ? Sizes{.whole = {*finding.magnitude}} : Sizes();
}

bool IsNoLarger(const Sizes& sizes, const Sizes& known) {
  const auto is_within = [](const std::vector<double>& now, const std::vector<double>& before) {
    return now.size() <= before.size() && std::equal(now.begin(), now.end(), before.begin(), std::less_equal());
  };
  return is_within(sizes.whole, known.whole) && std::ranges::all_of(sizes.parts, [&](const auto& part) {
           const auto before = known.parts.find(part.first);
           return before != known.parts.end() && is_within(part.second, before->second);
         });
}

std::string Fingerprint(const Cell& value) {
  constexpr size_t kLongest = 256;
  std::string text = DumpJson(value);
  Budget::Spend(text.size());
  return text.size() <= kLongest ? text : fmt::format("#{}-{:016x}", text.size(), HashText(text));
}

Identity IdentityOf(const Finding& finding, const Cell& object) {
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
      identity.place += fmt::format("[{}]", at["name"].is_string() ? Fingerprint(at["name"].cell()) : "");
    }
  }
  if (at && !at.cell().is_structured() && !finding.magnitude && !finding.about_secret)
    identity.value = Fingerprint(at.cell());
  if (identity.value.starts_with('#')) identity.inputs += Sha256(at.text());
  if (!finding.detail.empty()) identity.value += (identity.value.empty() ? "" : " ") + finding.detail;
  return identity;
}

}  // namespace jobgate
