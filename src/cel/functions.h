#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/evaluation.h"
#include "cel/value.h"

namespace re2 {
class RE2;
}

namespace jobgate::cel {

inline constexpr size_t kMaxArguments = 4;

// What a function is given. The arguments have the types of its signature, and none is an error.
struct Call {
  std::span<const Value> arguments;  // The receiver first.
  Evaluation& evaluation;
  const re2::RE2* pattern = nullptr;  // The argument of type "pattern", if it was compiled beforehand.

  const Value& operator[](size_t index) const { return arguments[index]; }
  size_t size() const { return arguments.size(); }
};

struct Function {
  // "size(string|list) int", or "string.indexOf(string, int) int" with a receiver. The types are PlainName()s, "any",
  // "number", or "pattern" for a string that is a regular expression. A slash stands for the dot in "sets.contains".
  std::string_view signature;
  // Charges for all that it reads beyond a constant amount.
  Value (*run)(const Call& call);
};

using Library = std::vector<Function>;

Library OperatorLibrary();
Library ConversionLibrary();
Library StringLibrary();
Library FormatLibrary();
Library RegexLibrary();
Library ListLibrary();
Library OptionalLibrary();
Library TimeLibrary();
Library QuantityLibrary();
Library UrlLibrary();
Library NetworkLibrary();
Library SemverLibrary();
Library NamedFormatLibrary();

// A Function, with its signature read.
struct Overload {
  Function function;
  std::string name;
  bool has_receiver = false;
  bool takes_pattern = false;  // As its second argument.
  std::vector<Types> parameters;
  Types result = kAnyType;
};

// Returns the overloads of every library.
std::span<const Overload> AllOverloads();

// Says that a function or an operator does not apply to arguments of these types, and what to write instead.
std::string DescribeMismatch(std::string_view name, std::span<const Types> arguments);
// Returns the same as an error value. `name` must outlive the evaluation.
Value MismatchError(std::string_view name, std::span<const Value> arguments, Evaluation& evaluation);

Value Add(const Value& left, const Value& right, Evaluation& evaluation);
// Returns the list's items, in the order of their keys.
Value SortByKeys(const Value& list, std::span<const Value> keys, Evaluation& evaluation);

}  // namespace jobgate::cel
