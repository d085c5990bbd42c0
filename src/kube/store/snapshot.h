#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "kube/store/store.h"

// A snapshot is a cluster's objects in a file, for a machine that cannot reach the cluster.
namespace jobgate {

inline constexpr std::string_view kSnapshotVersion = "jobgate.dev/v1alpha1";

// Stands for a value that a snapshot does not hold. To the launch/ rules it is a variable whose value is unknown.
inline constexpr std::string_view kWithheld = "$(withheld)";

// What snapshots say besides the objects that a Store takes.
struct SnapshotNotes {
  std::set<std::string> namespaces;  // Those that they are of; "" stands for all.
  std::set<std::string> complete;    // The resources that they have all of, there.
  std::set<std::string> forbidden;   // The resources that whoever took them may not read.
  std::map<std::string, Json> crds;  // Whole, by name.
};

// Reads Snapshots, plain lists and single objects into `store`, and passes over objects that are not of `types`.
//
// A Snapshot says what is complete in it, and its takenAt sets the store's clock. A plain list is taken to hold all of
// each kind that it has an object of, in each namespace that it has an object in. Throws Failure, with `file_name` and
// the line, if the text is broken.
void ReadSnapshot(std::string_view text, std::string_view file_name, std::span<const StoredType> types, Store& store,
                  SnapshotNotes* notes = nullptr);

}  // namespace jobgate
