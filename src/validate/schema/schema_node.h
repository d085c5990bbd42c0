#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "validate/schema/json_schema.h"

// A compiled schema. As in the API server, structure (types, known fields, list keys) is one walk, and constraints on
// values are JSON Schema's, which valijson judges.
namespace jobgate {

enum JsonType : unsigned {
  kObjectType = 1,
  kArrayType = 2,
  kStringType = 4,
  kIntegerType = 8,
  kFractionType = 16,
  kBooleanType = 32,
  kNullType = 64,
  kAnyType = 127,
};

// One keyword, such as `minimum`, on its own, so that a failure can be put in plain words.
struct ValueConstraint {
  std::string keyword;
  Json argument;
  std::unique_ptr<const JsonSchema> schema;

  bool Accepts(const Cell& value) const;
};

struct SchemaNode;

// Points at a node, and compiles it when first followed: a job uses few of the definitions that a pod can reach.
class SchemaLink {
 public:
  SchemaLink(const SchemaNode* node = nullptr) : node_(node) {}  // NOLINT(google-explicit-constructor)

  const SchemaNode* get() const;
  const SchemaNode* operator->() const { return get(); }
  const SchemaNode& operator*() const { return *get(); }
  bool operator==(std::nullptr_t) const { return node_ == nullptr; }

 private:
  const SchemaNode* node_;
};

struct SchemaNode {
  enum class Format { kNone, kInt32, kQuantity, kDateTime };

  unsigned types = kAnyType;
  Format format = Format::kNone;
  Document default_value = NullDocument();
  std::vector<ValueConstraint> constraints;

  using Properties = std::map<std::string, SchemaLink, std::less<>>;
  Properties properties;
  SchemaLink other_properties;
  bool closed = false;
  std::vector<std::string> required;

  SchemaLink items;
  std::vector<std::string> list_keys;
  bool is_set = false;

  std::atomic<bool> pending = false;
  std::function<void()> compile;  // Fills in a pending node. Threads may call it at once.

  // Call it once `properties` is complete.
  void IndexProperties();
  // Returns null for a key that is no property. It runs for each key of a job, so a small table spares most searches.
  const SchemaLink* FindProperty(std::string_view key) const {
    const size_t slot = SlotOf(key);
    const Properties::value_type* guess = slot < likely_.size() ? likely_[slot] : nullptr;
    if (guess == nullptr) return nullptr;
    if (IsSameText(guess->first, key)) return &guess->second;
    const auto found = properties.find(MapKey{key});
    return found != properties.end() ? &found->second : nullptr;
  }

 private:
  size_t SlotOf(std::string_view key) const {
    const auto byte = [key](size_t at) { return size_t{static_cast<unsigned char>(key[at])}; };
    return (key.empty() ? 0 : key.size() * 11 + byte(0) * 5 + byte(key.size() - 1)) & (likely_.size() - 1);
  }

  std::vector<const Properties::value_type*> likely_;  // Each slot has one of the properties that fall into it.
};

inline const SchemaNode* SchemaLink::get() const {
  if (node_->pending.load(std::memory_order_acquire)) node_->compile();
  return node_;
}

// Compiles schemas, and owns the result.
class SchemaCompiler {
 public:
  // Finds a definition by name, or throws Failure. Empty if the schema may refer to none.
  using Definitions = std::function<Document(const std::string& name)>;

  // Throws Failure if `schema` is malformed. Borrows `definitions` for as long as the nodes are used.
  SchemaNode* Compile(const Cell& schema, const Definitions& definitions);

 private:
  SchemaNode* Add(const Cell& schema, const Definitions& definitions);
  void Fill(SchemaNode& node, const Cell& schema, const Definitions& definitions);

  std::mutex mutex_;
  std::deque<SchemaNode> nodes_;
  std::map<std::string, SchemaNode*> named_;
};

}  // namespace jobgate
