#pragma once

#include <string_view>
#include <vector>

// Tells a credential by its own form, or by the name that it is given.
namespace jobgate {

// Returns the stretches of `text` that may be credentials, in order. It errs towards yes, and is linear.
std::vector<std::string_view> FindCredentials(std::string_view text);

// Says whether a variable or a field of that name may hold a credential in `value`. It errs towards yes.
bool MayBeCredential(std::string_view name, std::string_view value);

// Says whether a variable is worth a warning for the credential that it holds. It errs towards no.
bool HoldsCredential(std::string_view name, std::string_view value);

// Says whether a credential is unlike the words and numbers of an ordinary message, so that it can be looked for in
// one.
bool IsDistinctive(std::string_view credential);

// Says whether it has only lower-case letters, hyphens and dots.
bool IsPlainWords(std::string_view value);

}  // namespace jobgate
