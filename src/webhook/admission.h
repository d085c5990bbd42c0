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
  std::vector<Finding> findings;  // Their messages hold the manifest's values.
  std::string unchecked;          // Which checks were left out, and why.
};

// Answers an AdmissionReview, without knowing of HTTP. Any std::exception becomes an answer.
Answer AnswerReview(Webhook webhook, std::string_view body, const Settings& settings, const Context& context);

// Writes one line for a job that was refused, marked failed, warned of or audited: who, which job, which rules and
// which policy. Only the messages of the action Warn hold values from the manifest. For a review that an exception
// ended, the line has the exception's text and the request's uid. Any other answer writes nothing.
void LogDecision(std::string_view route, const Answer& answer, std::string_view policy_hash);

// The `request.namespace` of an AdmissionReview, or nothing. The API server writes it before the objects, and the rest
// of the body is not read, so a request that has yet to get its turn can afford this.
std::string NamespaceOfReview(std::string_view body);

// Answers SkyPilot's RESTful admin policy protocol. Any std::exception becomes an answer. Of a request's secrets, the
// answer holds only those in the task and the config that it hands back.
Answer AnswerSkyPilot(std::string_view body, const Settings& settings, const Context& context);

struct ReviewedObject {
  std::string_view group;
  std::string_view kind;
  std::string_view name;
};

// The AdmissionReview that answers the request `uid`.
std::string WriteResponse(Webhook webhook, std::string_view uid, const ReviewedObject& object, const Verdict& verdict);

}  // namespace jobgate
