#include "cel/compiler.h"

#include <algorithm>
#include <array>
#include <bit>
#include <optional>
#include <utility>

#include "base/budget.h"
#include "base/text.h"
#include "cel/functions.h"
#include "cel/pattern.h"

namespace jobgate::cel {
namespace {

// This is room for 128 ordinary patterns.
constexpr size_t kMaxPatternBytes = size_t{16} << 20;

// What the compiler knows of a term's value. The shape of an optional is that of what it holds.
struct Known {
  Types types = kAnyType;
  const Shape* shape = nullptr;

  static Known Of(const Shape* shape) { return {shape != nullptr ? shape->types : kAnyType, shape}; }
  bool is(Type type) const { return types == Only(type); }
  const Shape* element() const { return shape != nullptr ? shape->element : nullptr; }
};

struct Macro {
  std::string_view name;
  size_t variables;
  size_t bodies;  // Two if the first is a filter.
  Operation operation;
  Type result;
};

constexpr auto kMacros = std::to_array<Macro>({
    {"all", 1, 1, Operation::kAll, Type::kBool},
    {"all", 2, 1, Operation::kAll, Type::kBool},
    {"exists", 1, 1, Operation::kExists, Type::kBool},
    {"exists", 2, 1, Operation::kExists, Type::kBool},
    {"exists_one", 1, 1, Operation::kExistsOne, Type::kBool},
    {"exists_one", 2, 1, Operation::kExistsOne, Type::kBool},
    {"existsOne", 2, 1, Operation::kExistsOne, Type::kBool},
    {"filter", 1, 1, Operation::kFilter, Type::kList},
    {"map", 1, 1, Operation::kTransformList, Type::kList},
    {"map", 1, 2, Operation::kTransformList, Type::kList},
    {"transformList", 2, 1, Operation::kTransformList, Type::kList},
    {"transformList", 2, 2, Operation::kTransformList, Type::kList},
    {"transformMap", 2, 1, Operation::kTransformMap, Type::kMap},
    {"transformMap", 2, 2, Operation::kTransformMap, Type::kMap},
    {"transformMapEntry", 2, 1, Operation::kTransformMapEntry, Type::kMap},
    {"transformMapEntry", 2, 2, Operation::kTransformMapEntry, Type::kMap},
    {"sortBy", 1, 1, Operation::kSortBy, Type::kList},
    {"optMap", 1, 1, Operation::kOptionalMap, Type::kOptional},
    {"optFlatMap", 1, 1, Operation::kOptionalFlatMap, Type::kOptional},
});

bool IsConstant(const Term& term) { return term.operation == Operation::kConstant; }

// Says whether values of these types can never be equal, so that comparing them is a mistake.
bool NeverEqual(Types left, Types right) {
  const auto widen = [](Types types) { return (types & kNumberTypes) != 0 ? types | kNumberTypes : types; };
  return (widen(left) & widen(right)) == 0 && ((left | right) & Only(Type::kNull)) == 0;
}

bool Accepts(const Overload& overload, std::span<const Types> arguments) {
  return std::ranges::equal(overload.parameters, arguments,
                            [](Types taken, Types given) { return (taken & given) != 0; });
}

class Compiler {
 public:
  Compiler(Program& program, std::span<const Variable> variables) : program_(program), variables_(variables) {}

  void Run(Types result_types) {
    program_.reads.resize(variables_.size());
    const Known result = Visit(program_.root);
    constexpr size_t kBytesPerCost = 4;
    Budget::Spend(static_cast<size_t>(program_.constants.cost()) * kBytesPerCost);
    if ((result.types & result_types) == 0) {
      NoteSureFailure(program_.root.source,
                      fmt::format("the result must be a {}, not {}", NameOf(result_types), NameOf(result.types)));
    }
    // An expression that reads no variable may still succeed, as `1 / 0 == 1 || true` does, so it is left to run.
    if (!sure_failure_.empty() && std::ranges::count(program_.reads, true) > 0) Fail(sure_failure_at_, sure_failure_);
  }

 private:
  struct Local {
    std::string_view name;
    Known known;
  };

  static std::string_view NameOf(Types types) { return PlainName(static_cast<Type>(std::countr_zero(types))); }
  [[noreturn]] void Fail(std::string_view where, std::string_view message) const {
    FailAt(program_.source, where, message);
  }
  [[noreturn]] void FailUnknown(std::string_view what, std::string_view where, std::string_view name, Words known,
                                bool list_all) const {
    const std::string fix = list_all ? SuggestOneOf(name, known) : SuggestClosest(name, known, "");
    Fail(where, fmt::format("{} {}{}{}", what, Quote(name), fix.empty() ? "" : "; ", fix));
  }
  // Notes a term that fails whenever it is reached.
  void NoteSureFailure(std::string_view where, std::string message) {
    if (!sure_failure_.empty()) return;
    sure_failure_at_ = where;
    sure_failure_ = std::move(message);
  }

  Known Visit(Term& term) {
    ++program_.terms;
    switch (term.operation) {
      case Operation::kName:
        return VisitName(term);
      case Operation::kSelect:
        return VisitSelect(term);
      case Operation::kIndex:
        return VisitIndex(term);
      case Operation::kCall:
        return VisitCall(term);
      case Operation::kList:
      case Operation::kMap: {
        const Type type = term.operation == Operation::kList ? Type::kList : Type::kMap;
        for (Term& operand : term.operands) Visit(operand);
        Fold(term);
        return {Only(type)};
      }
      case Operation::kAnd:
      case Operation::kOr:
        for (Term& operand : term.operands) VisitCondition(operand);
        return {Only(Type::kBool)};
      case Operation::kConditional: {
        VisitCondition(term.operands[0]);
        const Types types = Visit(term.operands[1]).types;
        return {types | Visit(term.operands[2]).types};
      }
      default:
        return {Only(term.constant.type())};
    }
  }

  void VisitCondition(Term& term) {
    const Known known = Visit(term);
    if ((known.types & Only(Type::kBool)) != 0) return;
    NoteSureFailure(term.source, fmt::format("a condition must be a bool, not {}{}", NameOf(known.types),
                                             known.is(Type::kOptional) ? "; use hasValue() or orValue()" : ""));
  }

  const Local* FindLocal(const Term& name) const {
    const auto local = std::ranges::find(locals_.rbegin(), locals_.rend(), name.name, &Local::name);
    return name.absolute || local == locals_.rend() ? nullptr : &*local;
  }

  // Returns "a.b.c" if the term is only that and `a` is no local. Else it is empty.
  std::string DottedName(const Term& term) const {
    if (term.operation == Operation::kName) return FindLocal(term) == nullptr ? std::string(term.name) : "";
    if (term.operation != Operation::kSelect || term.optional || term.depth > 4) return "";
    const std::string prefix = DottedName(term.operands[0]);
    return prefix.empty() ? "" : fmt::format("{}.{}", prefix, term.name);
  }

  // Makes the term a variable or a type, if it names one.
  std::optional<Known> ResolveGlobal(Term& term) {
    const std::string name = DottedName(term);
    if (const auto variable = std::ranges::find(variables_, name, &Variable::name); variable != variables_.end()) {
      term.operation = Operation::kVariable;
      term.slot = static_cast<size_t>(variable - variables_.begin());
      program_.reads[term.slot] = true;
      return Known::Of(variable->shape);
    }
    for (unsigned i = 0; i < static_cast<unsigned>(Type::kError); ++i) {
      if (FormalName(static_cast<Type>(i)) != name) continue;
      term.operation = Operation::kConstant;
      term.constant = Value::Text(Type::kType, FormalName(static_cast<Type>(i)));
      return Known{Only(Type::kType)};
    }
    return std::nullopt;
  }

  Known VisitName(Term& term) {
    if (const Local* local = FindLocal(term)) {
      term.operation = Operation::kLocal;
      term.slot = static_cast<size_t>(local - locals_.data());
      return local->known;
    }
    if (const std::optional<Known> global = ResolveGlobal(term)) return *global;
    std::vector<std::string_view> names;
    for (const Variable& variable : variables_) names.push_back(variable.name);
    for (const Local& local : locals_) names.push_back(local.name);
    FailUnknown("unknown variable", term.name, term.name, names, !names.empty());
  }

  const Shape* ShapeOfField(const Known& map, std::string_view name, std::string_view where) const {
    program_.fields.insert(name);
    if (map.shape == nullptr) return nullptr;
    if (const Shape::Member* field = map.shape->FindField(name)) return field->shape;
    if (map.shape->name.empty()) return map.shape->element;
    std::vector<std::string_view> names;
    for (const Shape::Member& field : map.shape->fields) names.push_back(field.name);
    FailUnknown(fmt::format("{} has no field", map.shape->name), where, name, names, true);
  }

  static Known Reached(const Term& term, const Known& from, const Shape* shape) {
    if (term.optional || from.is(Type::kOptional)) return {Only(Type::kOptional), shape};
    return Known::Of(shape);
  }

  Known VisitSelect(Term& term) {
    if (const std::optional<Known> global = ResolveGlobal(term)) return *global;
    return VisitField(term);
  }

  Known VisitField(Term& term) {
    const Known from = Visit(term.operands[0]);
    if ((from.types & (Only(Type::kMap) | Only(Type::kOptional))) == 0) {
      NoteSureFailure(term.name, fmt::format("a value of type {} has no fields", NameOf(from.types)));
    }
    return Reached(term, from, ShapeOfField(from, term.name, term.name));
  }

  Known VisitIndex(Term& term) {
    const Known from = Visit(term.operands[0]);
    Term& key = term.operands[1];
    Visit(key);
    if (IsConstant(key) && key.constant.is(Type::kString)) {
      return Reached(term, from, ShapeOfField(from, key.constant.text(), key.source));
    }
    return Reached(term, from, from.shape != nullptr && from.shape->fields.empty() ? from.element() : nullptr);
  }

  Known VisitCall(Term& term) {
    if (!term.has_receiver) return term.name == "has" ? VisitHas(term) : VisitFunction(term, term.name);
    for (const Macro& macro : kMacros) {
      if (macro.name == term.name && 1 + macro.variables + macro.bodies == term.operands.size()) {
        return VisitMacro(term, macro);
      }
    }
    if ((term.name == "or" || term.name == "orValue") && term.operands.size() == 2) return VisitAlternative(term);
    const std::string prefix = DottedName(term.operands[0]) + ".";
    if (prefix == "cel." && term.name == "bind" && term.operands.size() == 4) return VisitBind(term);
    if (std::ranges::none_of(AllOverloads(), [&](const Overload& each) { return each.name.starts_with(prefix); })) {
      return VisitFunction(term, term.name);
    }
    term.has_receiver = false;
    term.operands.erase(term.operands.begin());
    return VisitFunction(term, prefix + std::string(term.name));
  }

  // cel.bind(name, value, body) means [value].map(name, body)[0].
  Known VisitBind(Term& term) {
    Term mapping = std::move(term);
    Term& list = mapping.operands[0] = {.operation = Operation::kList, .source = mapping.operands[2].source};
    list.operands.push_back(std::move(mapping.operands[2]));
    mapping.operands.erase(mapping.operands.begin() + 2);
    term = {.operation = Operation::kIndex, .source = mapping.source, .name = mapping.name, .depth = mapping.depth + 2};
    VisitMacro(mapping, *std::ranges::find(kMacros, "map", &Macro::name));
    term.operands.push_back(std::move(mapping));
    term.operands.push_back({.source = term.source, .constant = Value::Int(0)});
    return {};
  }

  Known VisitHas(Term& term) {
    if (term.operands.size() != 1 || term.operands[0].operation != Operation::kSelect) {
      Fail(term.name, "has() takes a field, as in has(a.b); for a key, write 'b' in a");
    }
    VisitField(term.operands[0]);
    term.operation = Operation::kHas;
    return {Only(Type::kBool)};
  }

  Known VisitAlternative(Term& term) {
    const Known optional = Visit(term.operands[0]);
    const Known other = Visit(term.operands[1]);
    if ((optional.types & Only(Type::kOptional)) == 0) {
      NoteSureFailure(term.name, fmt::format("{}() needs an optional, such as a.?b or a[?'b']", term.name));
    }
    term.operation = term.name == "or" ? Operation::kOptionalOr : Operation::kOptionalOrValue;
    if (term.name == "or") return {Only(Type::kOptional)};
    return {Known::Of(optional.shape).types | other.types};
  }

  Known VisitMacro(Term& term, const Macro& macro) {
    const Known range = Visit(term.operands[0]);
    term.operation = macro.operation;
    term.two_variables = macro.variables == 2;
    term.slot = locals_.size();
    for (size_t i = 1; i <= macro.variables; ++i) {
      const Term& name = term.operands[i];
      if (name.operation != Operation::kName || (i == 2 && name.name == locals_.back().name)) {
        Fail(name.source, fmt::format("{}() needs a new variable's name here", macro.name));
      }
      const bool is_item = i == macro.variables && range.is(Type::kList);
      const bool is_value = i == 2 && range.is(Type::kMap) && range.shape != nullptr && range.shape->fields.empty();
      const Shape* held = range.is(Type::kOptional) ? range.shape : nullptr;
      locals_.push_back({name.name, Known::Of(is_item || is_value ? range.element() : held)});
    }
    program_.locals = std::max(program_.locals, locals_.size());
    term.operands.erase(term.operands.begin() + 1, term.operands.end() - static_cast<ptrdiff_t>(macro.bodies));
    if (macro.bodies == 2) VisitCondition(term.operands[1]);
    if (macro.result == Type::kBool || macro.operation == Operation::kFilter) {
      VisitCondition(term.operands.back());
    } else {
      Visit(term.operands.back());
    }
    locals_.resize(term.slot);
    const bool keeps_items = macro.operation == Operation::kFilter || macro.operation == Operation::kSortBy;
    return {Only(macro.result), keeps_items && range.is(Type::kList) ? range.shape : nullptr};
  }

  [[noreturn]] void FailNoOverload(const Term& term, std::string_view name) const {
    std::vector<std::string_view> names = {"has", "or", "orValue"};
    std::vector<std::string_view> signatures;
    for (const Overload& overload : AllOverloads()) {
      if (IsAsciiAlphanumeric(overload.name[0])) names.push_back(overload.name);
      const std::string_view signature = overload.function.signature;
      if (overload.name == name) signatures.push_back(signature.substr(0, signature.find(')') + 1));
    }
    if (!signatures.empty()) Fail(term.name, fmt::format("{} is called as {}", Quote(name), ListOf(signatures)));
    for (const Macro& macro : kMacros) {
      if (macro.name == name) {
        Fail(term.name, fmt::format("{} is called as items.{}({}, expression)", Quote(name), name,
                                    macro.variables == 1 ? "item" : "key, value"));
      }
      names.push_back(macro.name);
    }
    FailUnknown("unknown function", term.name, name, names, false);
  }

  Known VisitFunction(Term& term, std::string_view name) {
    std::vector<Types> arguments;
    arguments.reserve(term.operands.size());
    for (Term& operand : term.operands) arguments.push_back(Visit(operand).types);
    Types result = 0;
    for (const Overload& overload : AllOverloads()) {
      if (overload.name != name || overload.has_receiver != term.has_receiver) continue;
      if (overload.parameters.size() == arguments.size()) term.overloads.push_back(&overload);
      if (Accepts(overload, arguments)) result |= overload.result;
    }
    if (term.overloads.empty()) FailNoOverload(term, name);
    if (result == 0 || ((name == "==" || name == "!=") && NeverEqual(arguments[0], arguments[1]))) {
      NoteSureFailure(term.name, DescribeMismatch(name, arguments));
    }
    if (term.overloads[0]->takes_pattern) PreparePattern(term);
    const Value failure = Fold(term);
    // A malformed constant, such as quantity('64GB'), is refused. Arithmetic is left alone, as Kubernetes leaves it.
    if (failure.is_error() && Contains({"quantity", "duration", "timestamp", "ip", "cidr", "url", "semver"}, name)) {
      NoteSureFailure(term.name, std::string(failure.text()));
    }
    return {result != 0 ? result : kAnyType};
  }

  void PreparePattern(Term& term) {
    const Term& pattern = term.operands[1];
    if (!IsConstant(pattern) || !pattern.constant.is(Type::kString)) return;
    if (program_.pattern_bytes >= kMaxPatternBytes)
      Fail(pattern.source, "the expression has too many regular expressions");
    if (PatternWeight(pattern.constant.text()) > kMaxPatternBytes) {
      Fail(pattern.source,
           "the regular expression costs too much to compile; use fewer Unicode classes and smaller counts");
    }
    term.pattern = program_.patterns.emplace_back(CompilePattern(pattern.constant.text(), Budget::Spend)).get();
    program_.pattern_bytes += PatternFootprint(*term.pattern);
    if (!term.pattern->ok()) {
      Fail(pattern.source, fmt::format("not a regular expression: {}", Printable(Shorten(term.pattern->error(), 200))));
    }
  }

  // Replaces a term whose operands are constants by its value. Returns the error instead, if it has one.
  Value Fold(Term& term) {
    if (program_.constants.exhausted() || !std::ranges::all_of(term.operands, IsConstant)) return {};
    try {
      const Value value = Evaluate(term, {}, {}, program_.constants);
      if (value.is_error()) return value;
      term.operation = Operation::kConstant;
      term.constant = value;
      term.operands = {};
    } catch (const LimitReached&) {  // NOLINT(bugprone-empty-catch)
      // It will be worked out, or refused, under the budget of each evaluation.
    }
    return {};
  }

  Program& program_;
  std::span<const Variable> variables_;
  std::vector<Local> locals_;
  std::string_view sure_failure_at_;
  std::string sure_failure_;
};

}  // namespace

void Compile(Program& program, std::span<const Variable> variables, Types result_types) {
  Compiler(program, variables).Run(result_types);
}

}  // namespace jobgate::cel
