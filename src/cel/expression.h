#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "cel/evaluation.h"
#include "cel/shape.h"
#include "cel/value.h"

// The Common Expression Language, with the functions that Kubernetes adds to it. docs/expressions.md is the manual.
namespace jobgate::cel {

struct Variable {
  std::string_view name;
  const Shape* shape = nullptr;
};

struct Program;

// A compiled expression. Copies are cheap, and threads may share one.
class Expression {
 public:
  // Throws Failure, with a line and a column, for a syntax error, an unknown variable, function or field, or a result
  // that cannot have one of `result_types`. So it does for a call that fails whatever the variables hold.
  Expression(std::string_view source, std::span<const Variable> variables, Types result_types = kAnyType);

  // `values` are those of the variables, in order. Every failure, a spent budget included, is an error value.
  Value Evaluate(std::span<const Value> values, Evaluation& evaluation) const;

  // Says whether it names the variable at this position. The values of the others are never looked at.
  bool Reads(size_t variable) const;
  // Says whether it has a field or a constant key of this name.
  bool Names(std::string_view field) const;
  const std::string& source() const;
  // Returns about the most memory that it holds, in bytes.
  size_t footprint() const;

 private:
  std::shared_ptr<const Program> program_;
};

}  // namespace jobgate::cel
