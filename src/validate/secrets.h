#pragma once

#include <string_view>

namespace jobgate {

// Whether a variable of that name and value seems to hold a credential itself. It errs towards no.
bool HoldsCredential(std::string_view name, std::string_view value);

// Whether a stretch of a manifest should stay out of a report. It errs towards yes, which costs only a quotation.
bool MayHoldCredential(std::string_view text);

}  // namespace jobgate
