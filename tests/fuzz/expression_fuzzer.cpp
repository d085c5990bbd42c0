// CEL. A compile error has a position, evaluation is repeatable and bounded, and a printed value reads back.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/failure.h"
#include "cel/collections.h"
#include "cel/expression.h"
#include "cel/print.h"
#include "promises.h"

namespace {

using namespace jobgate;

constexpr int64_t kFuzzBudget = 20'000;

// What a value prints as is an expression, which gives a value that prints the same.
void CheckPrintedForm(const std::string& printed) {
  if (printed.size() > 1000 || printed.ends_with("...")) return;
  // These print what cannot be written, or round it.
  for (const char* lossy : {"format(", "url(", "duration(", "timestamp(", "error(", "\\"}) {
    if (printed.find(lossy) != std::string::npos) return;
  }
  try {
    const cel::Expression again(printed, {});
    cel::Evaluation evaluation;
    const cel::Value value = again.Evaluate({}, evaluation);
    fuzz::Require(value.is_error() || printed.find("quantity(") != std::string::npos || cel::Print(value) == printed,
                  "a printed value reads back");
  } catch (const Failure& failure) {
    fuzz::Require(std::string_view(failure.what()).find("nested") != std::string_view::npos,
                  "a printed value compiles");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const Document object = ParseDocument(R"({"n": 3, "x": -2.5, "s": "a-é", "q": "1.5Gi", "t": true, "z": null,
      "l": [1, "two", [3], {"k": 4}], "m": {"a": "b", "c": {"d": [5, 6]}}})");
  static const cel::Shape amount{.types = Only(cel::Type::kQuantity)};
  static const cel::Shape shape{.fields = {{"q", &amount}}};
  static const std::array<cel::Variable, 1> variables = {{{"object", &shape}}};
  try {
    const cel::Expression expression(fuzz::AsText(data, size), variables);
    const std::array<cel::Value, 1> values = {cel::Value::View(*object, &shape)};
    cel::Evaluation first(kFuzzBudget);
    cel::Evaluation second(kFuzzBudget);
    const cel::Value result = expression.Evaluate(values, first);
    const cel::Value repeated = expression.Evaluate(values, second);
    fuzz::Require(result.type() == repeated.type() && first.cost() == second.cost(), "evaluation is repeatable");
    fuzz::Require(!first.exhausted() || result.is_error(), "a spent budget is an error");
    fuzz::Require(!result.is_error() || !result.text().empty(), "an error says why");
    if (!result.is_error()) CheckPrintedForm(cel::Print(result));
  } catch (const Failure& failure) {
    fuzz::Require(std::string_view(failure.what()).starts_with("line "), "a compile error has a position");
  }
  return 0;
}
