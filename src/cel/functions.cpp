#include "cel/functions.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "base/text.h"

namespace jobgate::cel {
namespace {

Types ReadType(std::string_view name) {
  if (name == "any") return kAnyType;
  if (name == "number") return kNumberTypes;
  if (name == "pattern") return Only(Type::kString);
  for (unsigned i = 0; i < static_cast<unsigned>(Type::kError); ++i) {
    if (PlainName(static_cast<Type>(i)) == name) return Only(static_cast<Type>(i));
  }
  throw std::logic_error(fmt::format("a signature names the unknown type {}", Quote(name)));
}

Types ReadTypes(std::string_view names) {
  Types types = 0;
  for (const std::string_view name : Split(Trim(names), '|')) types |= ReadType(name);
  return types;
}

Overload ReadSignature(const Function& function) {
  const std::string_view signature = function.signature;
  const size_t open = signature.find('(');
  const size_t close = signature.find(')');
  const size_t dot = signature.substr(0, open).find('.');
  const std::string_view parameters = signature.substr(open + 1, close - open - 1);
  Overload overload{.function = function,
                    .name = std::string(signature.substr(dot + 1, open - dot - 1)),
                    .has_receiver = dot != std::string_view::npos,
                    .takes_pattern = parameters.find("pattern") != std::string_view::npos,
                    .result = ReadTypes(signature.substr(close + 1))};
  if (overload.name.size() > 1) std::ranges::replace(overload.name, '/', '.');
  if (overload.has_receiver) overload.parameters.push_back(ReadTypes(signature.substr(0, dot)));
  if (parameters.empty()) return overload;
  for (const std::string_view parameter : Split(parameters, ',')) overload.parameters.push_back(ReadTypes(parameter));
  return overload;
}

std::string_view AdviceFor(std::string_view name, Types types) {
  const auto has = [&](Type type) { return (types & Only(type)) != 0; };
  const bool is_operator = !IsAsciiAlphanumeric(name[0]);
  if (has(Type::kOptional)) return "; take an optional's value with orValue()";
  if (is_operator && has(Type::kQuantity)) {
    return "; compare quantities with isLessThan() or isGreaterThan(), or take asApproximateFloat()";
  }
  if (is_operator && has(Type::kInt) && has(Type::kDouble)) return "; convert one with double() or int()";
  if (is_operator && has(Type::kInt) && has(Type::kString)) return "; convert one with string() or int()";
  return "";
}

}  // namespace

std::span<const Overload> AllOverloads() {
  static const std::vector<Overload> overloads = [] {
    std::vector<Overload> all;
    for (const auto library :
         {OperatorLibrary, ConversionLibrary, StringLibrary, FormatLibrary, RegexLibrary, ListLibrary, OptionalLibrary,
          TimeLibrary, QuantityLibrary, UrlLibrary, NetworkLibrary, SemverLibrary, NamedFormatLibrary}) {
      for (const Function& function : library()) all.push_back(ReadSignature(function));
    }
    return all;
  }();
  return overloads;
}

std::string DescribeMismatch(std::string_view name, std::span<const Types> arguments) {
  std::vector<std::string_view> names;
  Types known = 0;
  for (const Types types : arguments) {
    const bool single = std::has_single_bit(types);
    names.push_back(single ? PlainName(static_cast<Type>(std::countr_zero(types))) : "any value");
    if (single) known |= types;
  }
  return fmt::format("{} does not apply to {}{}", Quote(name), ListOf(names, "and"), AdviceFor(name, known));
}

Value MismatchError(std::string_view name, std::span<const Value> arguments, Evaluation& evaluation) {
  const std::span<Types> types = evaluation.Allocate<Types>(arguments.size());
  std::ranges::transform(arguments, types.begin(), [](const Value& argument) { return Only(argument.type()); });
  return evaluation.ErrorWordedBy([name, types] { return DescribeMismatch(name, types); });
}

}  // namespace jobgate::cel
