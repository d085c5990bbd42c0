#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "document/cell.h"

// Ways to cut an object down to what jobgate reads. A Document that they return borrows from the object.
namespace jobgate {

class DocumentBuilder;

// Drops what the API server and kubectl keep for themselves, which is often most of an object.
Document WithoutBookkeeping(const Cell& object);

// A field at the top of a job of which only a summary was kept. No verdict may rest on such a job.
inline constexpr std::string_view kSummaryField = "jobgate.dev/summary";

// An object's apiVersion, kind, name and namespace, and the fields at some paths. A path is keys joined by dots, such
// as "spec.containers.name", and passes through lists. For a type of which a cluster has thousands, make one only once.
class FieldSet {
 public:
  // Borrows the paths' text.
  FieldSet(std::initializer_list<std::string_view> paths);

  Document Of(const Cell& object) const;

 private:
  struct Branch {
    std::string_view key;
    bool is_whole = false;
    std::vector<Branch> below;  // In the order of their keys.
  };

  void Add(std::string_view path);
  static Cell Keep(const Cell& value, const Branch& branch, DocumentBuilder& builder, std::vector<Cell>& pending);

  Branch root_;
};

// Those fields of the object, without its bookkeeping.
Document KeepFields(const Cell& object, const FieldSet& fields);
// The same, as a copy that can be changed.
Json CopyFields(const Json& object, const FieldSet& fields);

}  // namespace jobgate
