#include "base/masking.h"

#include "base/budget.h"
#include "base/credentials.h"
#include "base/text.h"

namespace jobgate {

std::string MaskCredentials(std::string_view text) {
  std::string masked;
  size_t copied = 0;
  for (const std::string_view credential : FindCredentials(text)) {
    const size_t start = credential.data() - text.data();
    masked.append(text.substr(copied, start - copied)).append(kMaskStars);
    copied = start + credential.size();
  }
  return masked.append(text.substr(copied));
}

std::string MaskedStart(std::string_view text, size_t limit) {
  const std::string start = Shorten(text, limit + kLongestCredential);
  // A rule may quote one long value for each of many items.
  Budget::Spend(2 * start.size());
  return Shorten(MaskCredentials(start), limit);
}

std::string Relayed(std::string_view text, size_t limit) { return Printable(MaskedStart(text, limit)); }

}  // namespace jobgate
