#include "base/masking.h"

#include "base/budget.h"
#include "base/credentials.h"
#include "base/text.h"

namespace jobgate {

std::string MaskCredentials(std::string_view text) {
  std::string masked;
  const char* copied = text.data();
  for (const std::string_view credential : FindCredentials(text)) {
    masked.append(copied, credential.data()).append(kMaskStars);
    copied = credential.data() + credential.size();
  }
  return masked.append(copied, text.data() + text.size());
}

std::string MaskedStart(std::string_view text, size_t limit) {
  const std::string start = Shorten(text, limit + kLongestCredential);
  // A rule may quote one long value for each of many items.
  Budget::Spend(2 * start.size());
  return Shorten(MaskCredentials(start), limit);
}

std::string Relayed(std::string_view text, size_t limit) { return Printable(MaskedStart(text, limit)); }

}  // namespace jobgate
