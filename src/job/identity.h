#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "job/findings.h"

namespace jobgate {

// What makes two findings the same fault, whatever their wording. Updates and baselines compare this.
struct Identity {
  std::string rule;
  std::string policy;
  // The path, with each list item called by its name and not its index, since adding an item moves its neighbours.
  std::string place;
  // What is at fault there. A map or a list has no value, so that an edit within it is no new fault. Nor has a fault
  // with a magnitude, which is compared by size, or one about a secret. A long value is a hash.
  std::string value;
  // A digest of what else must stay the same: all that a custom rule read, and a value that is too long to hold.
  std::string inputs;

  auto operator<=>(const Identity& other) const = default;
};

// `object` is what `finding` was found in.
Identity IdentityOf(const Finding& finding, const Cell& object);

Sizes SizesOf(const Finding& finding);
// Whether a fault of these sizes is no worse than one of the `known` sizes.
bool IsNoLarger(const Sizes& sizes, const Sizes& known);

// In hex digits.
std::string Sha256(std::string_view text);

// A value as an identity holds it: its JSON if that is short, and else a hash of that.
std::string Fingerprint(const Cell& value);

}  // namespace jobgate
