#pragma once

#include <string>
#include <string_view>

#include "engine/review.h"
#include "webhook/admission.h"

namespace jobgate {

// The AdmissionReview that answers the request `uid` about the object `name`. `kind` may be null if it is allowed.
std::string WriteResponse(Webhook webhook, std::string_view uid, const Kind* kind, std::string_view name,
                          const Verdict& verdict);

}  // namespace jobgate
