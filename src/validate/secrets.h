#pragma once

#include <string_view>

namespace jobgate {

// Whether a stretch of a manifest should stay out of a report. It errs towards yes, which costs only a quotation.
bool MayHoldCredential(std::string_view text);

}  // namespace jobgate
