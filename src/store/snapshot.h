#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"

// A snapshot is a cluster's objects in a file, for a machine that cannot reach the cluster.
namespace jobgate {

// Reads Snapshots, plain lists and single objects into `store`, and passes over objects that are not of `types`.
//
// A Snapshot says what is complete in it. A plain list is taken to hold all of each kind that it has an object of, in
// each namespace that it has an object in. Throws Failure, with `file_name` and the line, if the text is broken.
void ReadSnapshot(std::string_view text, std::string_view file_name, std::span<const StoredType> types, Store& store);

// A Snapshot of the objects of `types` in one namespace, or in all if `namespace_name` is empty. It holds no Secret,
// and no environment variable's value.
Json MakeSnapshot(const Context& cluster, std::span<const StoredType> types, const std::string& namespace_name);

}  // namespace jobgate
