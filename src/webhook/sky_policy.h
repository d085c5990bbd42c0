#pragma once

#include <string_view>

#include "webhook/admission.h"

namespace jobgate {

// Answers SkyPilot's RESTful admin policy protocol. Any std::exception becomes an answer. Of a request's secrets, the
// answer holds only those in the task and the config that it hands back.
Answer AnswerSkyPilot(std::string_view body, const Settings& settings, const Context& context);

}  // namespace jobgate
