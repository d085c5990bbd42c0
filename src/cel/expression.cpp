#include "cel/expression.h"

#include <utility>

#include "cel/compiler.h"

namespace jobgate::cel {

Expression::Expression(std::string_view source, std::span<const Variable> variables, Types result_types) {
  auto program = std::make_shared<Program>();
  program->source = source;
  program->root = Parse(program->source, program->constants);
  Compile(*program, variables, result_types);
  program_ = std::move(program);
}

Value Expression::Evaluate(std::span<const Value> values, Evaluation& evaluation) const {
  try {
    return cel::Evaluate(program_->root, values, evaluation.Allocate<Value>(program_->locals), evaluation);
  } catch (const LimitReached& limit) {
    return Value::Text(Type::kError, limit.reason);
  }
}

bool Expression::Reads(size_t variable) const { return program_->reads[variable]; }

bool Expression::Names(std::string_view field) const { return program_->fields.contains(field); }

const std::string& Expression::source() const { return program_->source; }

size_t Expression::footprint() const {
  return sizeof(Program) + program_->source.size() + program_->terms * sizeof(Term) +
         static_cast<size_t>(program_->constants.cost()) * 16 + program_->pattern_bytes;
}

}  // namespace jobgate::cel
