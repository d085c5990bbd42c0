// An AdmissionReview. No rule throws, the mutator refuses only what is too large, and its patch applies.

#include <array>
#include <random>

#include "base/encoding.h"
#include "fuzzing.h"
#include "webhook/admission.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace jobgate::fuzz {
namespace {

void CheckAnswer(Webhook webhook, std::string_view body) {
  const Answer answer = AnswerReview(webhook, body, PolicedSettings(), EmptyContext());
  Require(answer.outcome != "error", "judging throws nothing");
  if (answer.status == 400) return;
  const Json response = ParseJson(answer.body).at("response");
  Require(webhook == Webhook::kValidate || response.at("allowed") == true || IsTooLarge(answer),
          "the mutator refuses only what is too large");
  if (!response.contains("patch")) return;
  Require(webhook == Webhook::kMutate, "the validator never patches");

  // A patch that does not apply is a 500 whatever the failure policy. Here it throws. Readers disagree on a repeated
  // key, which no API server sends, so only a body in its canonical form is held to this.
  const Json review = Json::parse(body, nullptr, false);
  if (DumpJson(review) != body) return;
  const Json patch = ParseJson(DecodeBase64(response["patch"].get<std::string>()).value_or(""));
  Require(review.at("request").at("object").patch(patch).is_object(), "a patch leaves an object");
}

void CollectValues(Json& value, std::vector<Json*>& values) {
  values.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& child : value) CollectValues(child, values);
}

void ChangeOneValue(Json& root, std::minstd_rand& random) {
  static const Json odd =
      Json::parse(R"([null, true, "", 0, -1, 1.5, 2147483648, 9223372036854775807, 1e308, [], {}])");
  std::vector<Json*> values;
  CollectValues(root, values);
  Json& target = *values[random() % values.size()];
  const auto choice = random() % 4;
  if (choice == 0) {
    target = odd[random() % odd.size()];
  } else if (target.is_string() && choice != 1) {
    std::string text = target.get<std::string>();
    const size_t size = text.size();
    text.resize(size + 64);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(text.data()), size, text.size()));
    target = text;
  } else if (target.is_array() && !target.empty() && choice != 1) {
    target.push_back(Json(target[0]));
  } else if (target.is_object() && !target.empty() && choice != 1) {
    target.erase(std::next(target.begin(), static_cast<ptrdiff_t>(random() % target.size())));
  } else {
    target = Json(*values[random() % values.size()]);
  }
}

}  // namespace
}  // namespace jobgate::fuzz

// Most changes to bytes only break the JSON, and so never reach a rule. Half of the time, change a value instead.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size, unsigned seed) {
  using namespace jobgate;
  std::minstd_rand random(seed);
  Json review = random() % 2 == 0 ? Json::parse(fuzz::AsText(data, size), nullptr, false) : Json();
  if (!review.is_object()) return LLVMFuzzerMutate(data, size, max_size);
  fuzz::ChangeOneValue(review, random);
  return DumpJson(review).copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  for (const Webhook webhook : {Webhook::kMutate, Webhook::kValidate})
    fuzz::CheckAnswer(webhook, fuzz::AsText(data, size));
  return 0;
}
