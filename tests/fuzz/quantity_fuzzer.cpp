// A quantity reads back from its own text, and its arithmetic saturates.

#include <limits>

#include "fuzzing.h"
#include "kube/quantity.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  const std::optional<Quantity> parsed = Quantity::Parse(fuzz::AsText(data, size));
  if (!parsed) return 0;
  const Quantity quantity = *parsed;
  fuzz::Require(Quantity::Parse(quantity.str()) == quantity, "a quantity reads back from its own text");
  fuzz::Require(quantity + quantity == quantity * 2, "sums and products agree");
  fuzz::Require(!quantity.is_whole() || quantity.IsMultipleOf(Quantity(1)), "a whole number is a multiple of one");
  const Quantity huge = quantity * std::numeric_limits<int64_t>::max();
  if (quantity > Quantity()) {
    fuzz::Require(huge + huge >= quantity && huge.units() > 0 && huge.millis() > 0, "arithmetic saturates");
  }
  return 0;
}
