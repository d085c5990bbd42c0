#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "cel/evaluation.h"
#include "cel/value.h"

namespace re2 {
class RE2;
}

namespace jobgate::cel {

// These limits are those of Kubernetes. They let the parser, the compiler and the evaluator recurse.
inline constexpr size_t kMaxSourceBytes = 100'000;
inline constexpr size_t kMaxTermDepth = 250;

struct Overload;

enum class Operation : uint8_t {
  kConstant,
  kName,    // Until the compiler makes it a constant, a variable or a local.
  kSelect,  // operands[0].name
  kIndex,   // operands[0][operands[1]]
  kCall,    // Of a function or an operator. A receiver is operands[0].
  kList,
  kMap,  // The operands are keys and values in turn.
  kAnd,
  kOr,
  kConditional,
  // Made by the compiler.
  kVariable,
  kLocal,
  kHas,
  kOptionalOr,
  kOptionalOrValue,
  // Macros. operands[0] is what they range over, and the last operand is the body. A filter may lie between them.
  kAll,
  kExists,
  kExistsOne,
  kFilter,
  kTransformList,
  kTransformMap,
  kTransformMapEntry,
  kSortBy,
  kOptionalMap,
  kOptionalFlatMap,
};

// A node of an expression's tree. The parser makes it, and the compiler completes it in place.
struct Term {
  Operation operation = Operation::kConstant;
  std::string_view source;  // All of this term's text.
  std::string_view name;    // Of a variable, field, function or operator. Part of the source.
  std::vector<Term> operands;
  size_t depth = 1;
  bool has_receiver = false;    // A call written as a.f(b).
  bool optional = false;        // Written with .? or [?
  bool optional_entry = false;  // Written after ? in a list or a map.
  bool absolute = false;        // A name written after a dot, which no local hides.
  bool two_variables = false;   // A macro that binds a key or an index, and a value.
  Value constant;
  size_t slot = 0;  // Of a variable or a local, or of a macro's first local.
  std::vector<const Overload*> overloads;
  const re2::RE2* pattern = nullptr;  // Of a call whose regular expression is a constant.
};

// Throws Failure, with the line and the column of `where`, which is a part of `source`.
[[noreturn]] void FailAt(std::string_view source, std::string_view where, std::string_view message);

// The terms point into `source`, and their literals into `constants`. Throws Failure.
Term Parse(std::string_view source, Evaluation& constants);

// `locals` has room for every slot of the macros in `term`. Throws LimitReached.
Value Evaluate(const Term& term, std::span<const Value> variables, std::span<Value> locals, Evaluation& evaluation);

}  // namespace jobgate::cel
