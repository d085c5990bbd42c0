#pragma once

#include <string>
#include <string_view>

// Text that jobgate passes on goes to CI logs, Events and bug reports, which more people read than may read the job.
namespace jobgate {

inline constexpr std::string_view kMaskStars = "***";
// What shows a credential, such as the @ after a password, can come long after the part that is kept of it.
inline constexpr size_t kLongestCredential = 4096;

// Returns `text` with *** in place of what its form or its name shows to be a credential.
std::string MaskCredentials(std::string_view text);

// Masks `text` first, so that no cut leaves half a credential, and then shortens it to about `limit` bytes.
std::string MaskedStart(std::string_view text, size_t limit);
// Does the same and makes it printable, so that another program's text can be one line of a message.
std::string Relayed(std::string_view text, size_t limit);

}  // namespace jobgate
