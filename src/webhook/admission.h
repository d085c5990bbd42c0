#pragma once

#include <string>
#include <string_view>

#include "engine/review.h"

namespace jobgate {

enum class Webhook { kMutate, kValidate };

// The answer to one request, and what the log and the metrics say of it.
struct Answer {
  int status = 200;
  std::string_view content_type = "application/json";
  std::string body;

  std::string_view kind = "other";  // One of our kinds' names, so fit for a metric's label.
  std::string_view operation = "none";
  // allow, deny, mark-failed, patched, skipped (not ours), bad-request or error.
  std::string_view outcome = "bad-request";
  std::string uid;    // Of the AdmissionReview's request.
  std::string error;  // The text of the exception, if one ended the review.
  std::string user;
  std::string namespace_name;
  std::string name;
  bool dry_run = false;
  std::vector<Finding> findings;  // Their messages hold the manifest's values, and are not for a log.
  std::string unchecked;          // Which checks were left out, and why.
};

// Answers an AdmissionReview, without knowing of HTTP. Any std::exception becomes an answer.
Answer AnswerReview(Webhook webhook, std::string_view body, const Settings& settings, const Context& context);

}  // namespace jobgate
