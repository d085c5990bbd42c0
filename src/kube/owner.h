#pragma once

#include <string_view>

#include "document/field.h"

namespace jobgate {

// An owner reference. Anyone who may write an object can write these, so alone they earn nothing.
struct Owner {
  std::string_view group;
  std::string_view kind;  // Empty if there is no owner.
  std::string_view name;
  std::string_view uid;

  explicit operator bool() const { return !kind.empty(); }
  // Whether it refers to `object`, by group, kind and uid.
  bool Is(const Field& object) const;
};

// The reference that is marked as the controller's, or else the first. It points into `object`.
Owner OwnerOf(const Field& object);

// "batch" of "batch/v1"; empty for "v1".
std::string_view GroupOf(std::string_view api_version);

}  // namespace jobgate
