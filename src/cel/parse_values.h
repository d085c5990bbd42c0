#pragma once

#include <string_view>

#include "cel/evaluation.h"
#include "cel/value.h"

// Each gives an error value if the text is not of its form.
namespace jobgate::cel {

// With `by_value`, a whole number is an integer however it is written.
Value ParseAmount(std::string_view text, Evaluation& evaluation, bool by_value = false);
Value ParseTimestamp(std::string_view text, Evaluation& evaluation);
Value ParseGoDuration(std::string_view text, Evaluation& evaluation);
Value ParseBase64(std::string_view text, Evaluation& evaluation);
Value ParseUrl(std::string_view text, Evaluation& evaluation);

// Returns an error if `time` is outside the years 1 to 9999.
Value CheckedTime(Timestamp time, Evaluation& evaluation);

}  // namespace jobgate::cel
