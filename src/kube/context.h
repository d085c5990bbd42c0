#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "document/cell.h"

namespace jobgate {

class Field;
struct AcceleratorNames;

// Names an object. `resource` is as `kubectl api-resources -o name` has it, such as "nodes" or
// "queues.scheduling.volcano.sh". `namespace_name` is empty for a cluster-wide object.
struct ObjectKey {
  std::string_view resource;
  std::string_view namespace_name;
  std::string_view name;
};

struct Lookup {
  Document object;  // Null if absent or unknown.
  // A complete listing lacks it. It may still have been created a moment ago, so this alone never refuses a job.
  bool absent = false;
};

// An object as it is kept: as text, which takes a third of the memory of its Document.
struct StoredObject {
  std::string namespace_name;
  std::string name;
  std::string owner;  // The uid of its controller, if it has one. For an Event, the name of what it is about.
  std::string text;

  Document Read() const { return ParseDocument(text); }
  // The same, kept for the next caller while there is room. It is for the few objects that each review reads.
  Document Shared() const;
  // A copy that can be changed.
  Json Parse() const { return ParseJson(text); }

  mutable Document shared;  // Only Shared() may touch it, under its own lock.
};

struct Listing {
  // By namespace, then name. An object that has not changed is the same pointer in the next Listing.
  std::vector<std::shared_ptr<const StoredObject>> objects;
  bool complete = false;  // If not, there may be others.
};

// What rules work out from all of a resource's objects, such as nodes grouped by their shape. It is made again only
// when one of them changes. A resource has at most one kind of digest.
class Digest {
 public:
  // `previous` is the last one that was made, or null.
  using Maker = std::shared_ptr<const Digest> (*)(const Listing& listing, const Digest* previous);

  virtual ~Digest() = default;
};

// What a review may know beyond its request: the watch cache in a cluster, a snapshot, the other files in a lint run.
// In the server, only the Fetch calls wait for the network. Threads may share a Context, unless its class says
// otherwise.
class Context {
 public:
  virtual ~Context() = default;

  virtual Lookup Find(const ObjectKey& key) const = 0;
  // An empty `namespace_name` means every namespace, or a cluster-wide resource.
  virtual Listing List(std::string_view /*resource*/, std::string_view /*namespace_name*/) const { return {}; }
  virtual std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const {
    return make(List(resource, {}), nullptr);
  }
  // The whole object as it is now, by one short call to the API server. Unknown if that fails, or there is none.
  virtual Lookup Fetch(const ObjectKey& /*key*/) const { return {}; }
  // Shows `visit` each object in a namespace, whole and as it is now, by a call to the API server. Returns false if it
  // may have missed some. Of pods it shows only those that are pending.
  using Visit = std::function<void(const Field& object)>;
  virtual bool FetchEach(std::string_view /*resource*/, std::string_view /*namespace_name*/,
                         const Visit& /*visit*/) const {
    return false;
  }
  // Returns what the policies add to the well-known accelerators, or null.
  virtual const AcceleratorNames* accelerator_names() const { return nullptr; }
  // Whether a cluster, or a snapshot of one, is behind the answers.
  virtual bool has_cluster() const { return false; }
  virtual Time Now() const = 0;
};

// Knows the time and nothing else.
class EmptyContext : public Context {
 public:
  Lookup Find(const ObjectKey& /*key*/) const override { return {}; }
  Time Now() const override { return CurrentTime(); }
};

// Passes each question on to `outer`, which it borrows. A subclass answers some itself.
class ForwardingContext : public Context {
 public:
  explicit ForwardingContext(const Context& outer) : outer_(&outer) {}

  Lookup Find(const ObjectKey& key) const override { return outer_->Find(key); }
  Listing List(std::string_view resource, std::string_view namespace_name) const override {
    return outer_->List(resource, namespace_name);
  }
  std::shared_ptr<const Digest> DigestOf(std::string_view resource, Digest::Maker make) const override {
    return outer_->DigestOf(resource, make);
  }
  Lookup Fetch(const ObjectKey& key) const override { return outer_->Fetch(key); }
  bool FetchEach(std::string_view resource, std::string_view namespace_name, const Visit& visit) const override {
    return outer_->FetchEach(resource, namespace_name, visit);
  }
  const AcceleratorNames* accelerator_names() const override { return outer_->accelerator_names(); }
  bool has_cluster() const override { return outer_->has_cluster(); }
  Time Now() const override { return outer_->Now(); }

 private:
  const Context* outer_;
};

}  // namespace jobgate
