#pragma once

#include <re2/re2.h>

#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/expression.h"
#include "cel/syntax.h"

namespace jobgate::cel {

// An expression's tree, and all that the tree points at.
struct Program {
  std::string source;
  Evaluation constants;
  std::vector<std::unique_ptr<re2::RE2>> patterns;
  size_t pattern_bytes = 0;
  Term root;
  size_t terms = 0;
  size_t locals = 0;
  std::set<std::string_view> fields;
  std::vector<bool> reads;  // For each variable.
};

// Resolves the names, macros and calls of a parsed program, checks it, and works out what is constant. Throws Failure.
void Compile(Program& program, std::span<const Variable> variables, Types result_types);

}  // namespace jobgate::cel
