#pragma once

#include <string>
#include <string_view>

#include "engine/review.h"
#include "webhook/admission.h"

namespace jobgate {

struct ReviewedObject {
  std::string_view group;
  std::string_view kind;
  std::string_view name;
};

// The AdmissionReview that answers the request `uid`.
std::string WriteResponse(Webhook webhook, std::string_view uid, const ReviewedObject& object, const Verdict& verdict);

}  // namespace jobgate
