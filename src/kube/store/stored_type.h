#pragma once

#include <span>
#include <string_view>

#include "base/json.h"
#include "kube/resource_type.h"
#include "kube/store/trim.h"

namespace jobgate {

// A type of object that jobgate reads from a cluster, and what it keeps of each.
struct StoredType : ResourceType {
  using Trim = Document (*)(const Cell& object);  // The result may borrow from the object.

  Trim trim = WithoutBookkeeping;
  bool (*wanted)(const Cell& object) = nullptr;  // Which of its objects a watch or a list keeps; null for all.
  bool metadata_only = false;                    // `trim` keeps nothing else, so a watch asks for nothing else.
  std::string_view field_selector;               // Which of its objects to read; empty for all.

  // Served with no CRD.
  bool built_in() const { return group.find('.') == std::string_view::npos || group.ends_with(".k8s.io"); }
  bool operator==(const StoredType& other) const = default;
};

// The items of a list of built-in objects do not say what they are. The result does, and borrows from `object`.
Document WithType(const ResourceType& type, const Cell& object);

// The one of `types` that an object is; null if none.
const StoredType* FindType(std::span<const StoredType> types, std::string_view api_version, std::string_view kind);

}  // namespace jobgate
