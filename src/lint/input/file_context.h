#pragma once

#include <map>
#include <mutex>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "engine/catalog.h"
#include "kube/store/store.h"
#include "lint/input/inputs.h"

namespace jobgate {

// The runtimes, queues and other objects in some files that a review may look up. It reads the files at the first
// question, which most runs never ask. Threads may share it.
class FileIndex {
 public:
  struct Definition {
    const Input* file;
    std::shared_ptr<const StoredObject> object;
  };

  // Borrows `files` and `catalog`.
  FileIndex(std::span<const Input> files, std::string default_namespace, const Catalog& catalog)
      : files_(files), default_namespace_(std::move(default_namespace)), catalog_(&catalog) {}

  // Returns a store with one definition of each object.
  const Store& store() const;
  // Returns one for each file that defines the object, in the files' order.
  std::span<const Definition> DefinitionsOf(const ObjectKey& key) const;

 private:
  void Index(const Input& file, std::span<const StoredType> types) const;

  std::span<const Input> files_;
  std::string default_namespace_;
  const Catalog* catalog_;
  mutable std::once_flag indexed_;
  mutable Store store_;
  mutable std::map<std::tuple<std::string, std::string, std::string>, std::vector<Definition>> definitions_;
};

// Shows the files' objects as one file sees them. They hide those of `outer`, since they are about to be applied. Of
// two with one name it takes the nearer, by folder. Threads must not share it.
class FileContext : public ForwardingContext {
 public:
  // Says which objects the files define in different ways.
  struct Conflicts {
    std::set<std::string> notes;
    size_t ties = 1;  // The most definitions of one object that were equally near.
  };

  // Borrows all three.
  FileContext(const FileIndex& index, const Input& from, const Context& outer)
      : ForwardingContext(outer), index_(&index), from_(&from) {}

  Lookup Find(const ObjectKey& key) const override;
  Listing List(std::string_view resource, std::string_view namespace_name) const override;
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override;

  // Says which of equally near definitions to take from now on.
  void BreakTies(size_t choice) { choice_ = choice; }
  // Returns the conflicts that lookups have met since the last call.
  Conflicts TakeConflicts();

 private:
  std::shared_ptr<const StoredObject> Nearest(const ObjectKey& key) const;

  const FileIndex* index_;
  const Input* from_;
  size_t choice_ = 0;
  mutable Conflicts conflicts_;
};

}  // namespace jobgate
