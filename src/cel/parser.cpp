#include <algorithm>
#include <utility>

#include "base/failure.h"
#include "base/text.h"
#include "cel/lexer.h"
#include "cel/syntax.h"
#include "cel/unicode.h"

namespace jobgate::cel {
namespace {

// Returns the precedence of a binary operator, and 0 for any other token.
int PrecedenceOf(const Token& token) {
  if (token.kind != Token::Kind::kSymbol) return 0;
  if (token.text == "||") return 1;
  if (token.text == "&&") return 2;
  if (Contains({"==", "!=", "<", "<=", ">", ">=", "in"}, token.text)) return 3;
  if (token.text == "+" || token.text == "-") return 4;
  return Contains({"*", "/", "%"}, token.text) ? 5 : 0;
}

bool IsReserved(std::string_view name) {
  return Contains({"as", "break", "const", "continue", "else", "for", "function", "if", "import", "let", "loop",
                   "package", "namespace", "return", "var", "void", "while"},
                  name);
}

class Parser {
 public:
  Parser(std::string_view source, Evaluation& constants) : source_(source), tokens_(Tokenize(source, constants)) {}

  Term Whole() {
    Term term = Conditional();
    if (Peek().kind != Token::Kind::kEnd) Unexpected("an operator");
    return term;
  }

 private:
  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(at_ + ahead, tokens_.size() - 1)]; }
  bool At(std::string_view symbol) const { return Peek().kind == Token::Kind::kSymbol && Peek().text == symbol; }
  bool Accept(std::string_view symbol) {
    if (!At(symbol)) return false;
    ++at_;
    return true;
  }
  void Expect(std::string_view symbol) {
    if (!Accept(symbol)) Unexpected(Quote(symbol));
  }
  [[noreturn]] void Unexpected(std::string_view wanted) const {
    const std::string_view text = Peek().text;
    const std::string_view hint = text == "and"  ? "; did you mean \"&&\"?"
                                  : text == "or" ? "; did you mean \"||\"?"
                                                 : "";
    FailAt(source_, text,
           fmt::format("expected {}, but found {}{}", wanted, text.empty() ? "the end" : Quote(text), hint));
  }
  void CheckDepth(size_t depth) const {
    if (depth > kMaxTermDepth) FailAt(source_, Peek().text, fmt::format("it is nested over {} deep", kMaxTermDepth));
  }

  void Add(Term& parent, Term operand) const {
    parent.depth = std::max(parent.depth, operand.depth + 1);
    CheckDepth(parent.depth);
    parent.operands.push_back(std::move(operand));
  }
  // Puts a new term in the place of `term`, which becomes its first operand.
  void Wrap(Term& term, Operation operation, std::string_view name = {}) const {
    Term parent{.operation = operation, .name = name};
    Add(parent, std::move(term));
    term = std::move(parent);
  }
  // Notes that the term runs from the token `first` to the last one read.
  void Close(Term& term, size_t first) const {
    term.source = {tokens_[first].text.begin(), tokens_[at_ - 1].text.end()};
  }

  Term Conditional() {
    CheckDepth(++depth_);
    const size_t first = at_;
    Term term = Binary(1);
    if (Accept("?")) {
      Wrap(term, Operation::kConditional);
      Add(term, Binary(1));
      Expect(":");
      Add(term, Conditional());
      Close(term, first);
    }
    --depth_;
    return term;
  }

  Term Binary(int least_precedence) {
    const size_t first = at_;
    Term term = Unary();
    while (PrecedenceOf(Peek()) >= least_precedence) {
      const Token& symbol = tokens_[at_++];
      const Operation operation = symbol.text == "||"   ? Operation::kOr
                                  : symbol.text == "&&" ? Operation::kAnd
                                                        : Operation::kCall;
      // A chain of || or && is one term, so that its length adds no depth.
      if (operation == Operation::kCall || operation != term.operation) Wrap(term, operation, symbol.text);
      Add(term, Binary(PrecedenceOf(symbol) + 1));
      Close(term, first);
    }
    return term;
  }

  bool AtNegativeNumber() const {
    return At("-") && Peek(1).kind == Token::Kind::kLiteral &&
           (Peek(1).value.is(Type::kInt) || Peek(1).value.is(Type::kDouble));
  }

  Term Unary() {
    const size_t first = at_;
    const std::string_view symbol = Peek().text;
    while ((At("!") || At("-")) && Peek().text == symbol && !AtNegativeNumber()) ++at_;
    const bool odd = (at_ - first) % 2 == 1;
    Term term = Member();
    if (odd) {
      Wrap(term, Operation::kCall, symbol);
      Close(term, first);
    }
    return term;
  }

  Term Member() {
    const size_t first = at_;
    Term term = Primary();
    for (Close(term, first); At(".") || At("["); Close(term, first)) {
      if (Accept(".")) {
        Selection(term);
        continue;
      }
      Wrap(term, Operation::kIndex, tokens_[at_++].text);
      term.optional = Accept("?");
      Add(term, Conditional());
      Expect("]");
    }
    if (At("{")) FailAt(source_, Peek().text, "protobuf messages are not supported; write a map, such as {'key': 1}");
    return term;
  }

  void Selection(Term& term) {
    const bool optional = Accept("?");
    const bool quoted = Peek().kind == Token::Kind::kQuotedName;
    if (!quoted && Peek().kind != Token::Kind::kName) Unexpected("a field's name");
    const std::string_view name = tokens_[at_++].text;
    Wrap(term, Operation::kSelect, quoted ? name.substr(1, name.size() - 2) : name);
    term.optional = optional;
    if (optional || quoted || !At("(")) return;
    term.has_receiver = true;
    Arguments(term);
  }

  void Arguments(Term& call) {
    call.operation = Operation::kCall;
    Expect("(");
    if (Accept(")")) return;
    do {
      Add(call, Conditional());
    } while (Accept(","));
    Expect(")");
  }

  Term Primary() {
    if (Peek().kind == Token::Kind::kLiteral || AtNegativeNumber()) return Literal();
    if (Accept("[")) return Collection(Operation::kList, "]");
    if (Accept("{")) return Collection(Operation::kMap, "}");
    if (Accept("(")) {
      Term term = Conditional();
      Expect(")");
      return term;
    }
    const bool absolute = Accept(".");
    if (Peek().kind != Token::Kind::kName) Unexpected("a value");
    Term term{.operation = Operation::kName, .name = tokens_[at_++].text, .absolute = absolute};
    if (IsReserved(term.name)) {
      FailAt(source_, term.name,
             fmt::format("{} is a reserved word{}", Quote(term.name),
                         term.name == "namespace" ? "; did you mean \"namespaceObject\"?" : ""));
    }
    if (At("(")) Arguments(term);
    return term;
  }

  Term Literal() {
    const bool negative = Accept("-");
    const Token& token = tokens_[at_++];
    const Value& value = token.value;
    if (!negative) {
      if (value.is(Type::kInt) && value.integer() < 0) FailAt(source_, token.text, "the number is too large");
      return {.constant = value};
    }
    return {.constant = value.is(Type::kDouble) ? Value::Double(-value.real())
                                                : Value::Int(static_cast<int64_t>(0 - value.unsigned_integer()))};
  }

  Term Collection(Operation operation, std::string_view closing) {
    Term term{.operation = operation};
    while (!At(closing)) {
      const bool optional = Accept("?");
      Add(term, Conditional());
      if (operation == Operation::kMap) {
        Expect(":");
        Add(term, Conditional());
      }
      term.operands.back().optional_entry = optional;
      if (!Accept(",")) break;
    }
    Expect(closing);
    return term;
  }

  std::string_view source_;
  std::vector<Token> tokens_;
  size_t at_ = 0;
  size_t depth_ = 0;
};

}  // namespace

void FailAt(std::string_view source, std::string_view where, std::string_view message) {
  const std::string_view before = source.substr(0, where.data() - source.data());
  const size_t line_start = before.rfind('\n') + 1;
  throw Failure(fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                            CountCharacters(before.substr(line_start)) + 1, message));
}

Term Parse(std::string_view source, Evaluation& constants) {
  if (source.size() > kMaxSourceBytes) FailAt(source, source, fmt::format("it is over {} bytes long", kMaxSourceBytes));
  return Parser(source, constants).Whole();
}

}  // namespace jobgate::cel
