#include "defaults/platform.h"
#include "kube/quantity.h"

namespace jobgate {
namespace {

void RespellUnder(const Field& value, bool holds_quantities, Edits& edits) {
  for (const Field item : value.items()) RespellUnder(item, false, edits);
  for (const auto [key, member] : value.members()) {
    if (!member.cell().is_fraction()) {
      RespellUnder(member, key == "limits" || key == "requests" || key == "overhead", edits);
    } else if (holds_quantities || key == "sizeLimit" || key == "divisor") {
      if (const auto amount = Quantity::Read(member)) edits.Set(member.path(), amount->str());
    }
  }
}

}  // namespace

void RespellFractions(const Field& value, Edits& edits) { RespellUnder(value, false, edits); }

}  // namespace jobgate
