#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cel/expression.h"
#include "job/findings.h"

namespace jobgate {

// The CEL rules in a CRD's x-kubernetes-validations, as the API server runs them on a new object. Threads may share it.
class CrdValidations {
 public:
  explicit CrdValidations(const Json& open_api_schema);
  CrdValidations(const CrdValidations&) = delete;

  void Check(const Field& root, Findings& out) const;

  // Says why each rule that jobgate cannot compile is left out.
  const std::vector<std::string>& left_out() const { return left_out_; }

 private:
  struct Validation {
    cel::Expression rule;
    std::optional<cel::Expression> message_expression;
    std::string message;
    std::string field_path;
  };
  // A node of the schema.
  struct Place {
    cel::Shape shape;
    std::vector<Validation> validations;
    // These two have only the nodes with a rule at or below them.
    std::vector<std::pair<std::string, const Place*>> properties;
    const Place* element = nullptr;

    bool has_rules() const { return !validations.empty() || !properties.empty() || element != nullptr; }
  };

  const Place& Read(const Field& schema);
  void ReadValidation(const Field& entry, Place& place);
  void CheckPlace(const Place& place, const Field& field, const Cell& value, int64_t& budget, Findings& out) const;

  const Document schema_;  // Shapes point at its defaults.
  std::deque<Place> places_;
  std::vector<std::string> left_out_;
};

}  // namespace jobgate
