#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kube/store/store.h"

// A resource that is forbidden may have objects, as one that the cluster does not serve cannot. No listing of either
// is complete, so a store keeps a note of each forbidden one.
namespace jobgate {

inline constexpr std::string_view kForbiddenResources = "forbidden.jobgate.dev";

inline void NoteForbidden(Store& store, std::string_view resource) {
  store.Put(kForbiddenResources,
            std::make_shared<const StoredObject>(StoredObject{.name = std::string(resource), .text = "{}"}));
}

inline void NoteAllowed(Store& store, std::string_view resource) { store.Remove({kForbiddenResources, {}, resource}); }

// A live view knows this only once it has been asked for the resource.
inline bool IsForbidden(const Context& cluster, std::string_view resource) {
  return cluster.Find({kForbiddenResources, {}, resource}).object != nullptr;
}

}  // namespace jobgate
