#pragma once

#include <compare>
#include <string>
#include <string_view>

#include "job/findings.h"

namespace jobgate {

// Two findings with one identity are the same fault, whatever their wording. Updates and baselines compare this.
struct Identity {
  std::string rule;
  std::string policy;
  // This is the path with each list item called by its name, since adding an item moves its neighbours' indexes.
  std::string place;
  // This is the value at fault, or a hash of a long one. It is empty for a map or a list, so that an edit within one is
  // no new fault; for a fault with a magnitude, which is compared by size; and for a secret.
  std::string value;
  // This digest covers what else must stay the same: all that a custom rule read, and a value too long to hold.
  std::string inputs;

  auto operator<=>(const Identity& other) const = default;
};

// `object` is what `finding` was found in.
Identity IdentityOf(const Finding& finding, const Cell& object);

Sizes SizesOf(const Finding& finding);
// Whether a fault of these sizes is no worse than one of the `known` sizes.
bool IsNoLarger(const Sizes& sizes, const Sizes& known);

// Returns the digest in hex digits.
std::string Sha256(std::string_view text);

// Returns a value as an identity holds it: its JSON if that is short, and else a hash of the JSON.
std::string Fingerprint(const Cell& value);

}  // namespace jobgate
