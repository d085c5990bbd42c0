#include "cel/lexer.h"

#include <cmath>
#include <cstdlib>
#include <optional>
#include <string>

#include "base/numbers.h"
#include "base/text.h"
#include "cel/syntax.h"
#include "cel/unicode.h"

namespace jobgate::cel {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kHexDigits = "0123456789abcdefABCDEF";

bool IsNameCharacter(char c) { return IsAsciiAlphanumeric(c) || c == '_'; }

class Lexer {
 public:
  Lexer(std::string_view source, Evaluation& constants) : source_(source), constants_(constants) {}

  Token Next() {
    SkipSpace();
    start_ = at_;
    if (at_ == source_.size()) return Make(Token::Kind::kEnd);
    if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) return Number();
    if (Peek() == '`') return QuotedName();
    while (IsNameCharacter(Peek())) ++at_;
    const std::string prefix = Lower(Text());
    if ((Peek() == '"' || Peek() == '\'') && Contains({"", "r", "b", "br", "rb"}, prefix)) {
      return Quoted(prefix.find('r') != std::string::npos, prefix.find('b') != std::string::npos);
    }
    return prefix.empty() ? Symbol() : Word();
  }

 private:
  char Peek(size_t ahead = 0) const { return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0'; }
  std::string_view Text() const { return source_.substr(start_, at_ - start_); }
  Token Make(Token::Kind kind, Value value = {}) const { return {kind, Text(), value}; }
  [[noreturn]] void Fail(size_t at, std::string_view message) const { FailAt(source_, source_.substr(at), message); }
  void SkipAll(std::string_view characters) {
    at_ = std::min(source_.find_first_not_of(characters, at_), source_.size());
  }

  void SkipSpace() {
    for (SkipAll(" \t\r\n\f"); Peek() == '/' && Peek(1) == '/'; SkipAll(" \t\r\n\f")) {
      at_ = std::min(source_.find('\n', at_), source_.size());
    }
  }

  Token Word() const {
    if (Text() == "true" || Text() == "false") return Make(Token::Kind::kLiteral, Value::Bool(Text() == "true"));
    if (Text() == "null") return Make(Token::Kind::kLiteral);
    return Make(Text() == "in" ? Token::Kind::kSymbol : Token::Kind::kName);
  }

  Token Symbol() {
    if (Contains({"==", "!=", "<=", ">=", "&&", "||"}, source_.substr(at_, 2))) {
      at_ += 2;
      return Make(Token::Kind::kSymbol);
    }
    const char symbol = Peek();
    at_ = NextCharacter(source_, at_);
    if (std::string_view("()[]{}.,?:+-*/%!<>").find(symbol) != std::string_view::npos)
      return Make(Token::Kind::kSymbol);
    const bool doubled = symbol == '=' || symbol == '&' || symbol == '|';
    Fail(start_, fmt::format("unexpected {}{}", Quote(Text()),
                             doubled ? fmt::format("; did you mean \"{0}{0}\"?", symbol) : ""));
  }

  Token QuotedName() {
    ++at_;
    while (IsNameCharacter(Peek()) || Peek() == '.' || Peek() == '-' || Peek() == '/' || Peek() == ' ') ++at_;
    if (Peek() != '`' || at_ == start_ + 1) Fail(start_, "a name in backquotes takes letters, digits and _ . - /");
    ++at_;
    return Make(Token::Kind::kQuotedName);
  }

  Token Number() {
    if (Peek() == '0' && Peek(1) == 'x' && kHexDigits.find(Peek(2)) != std::string_view::npos) {
      at_ += 2;
      SkipAll(kHexDigits);
      return Integer(Text().substr(2), 16);
    }
    SkipAll(kDigits);
    const size_t integer_end = at_;
    if (Peek() == '.' && IsDigit(Peek(1))) {
      ++at_;
      SkipAll(kDigits);
    }
    const size_t sign = Peek(1) == '+' || Peek(1) == '-' ? 1 : 0;
    if ((Peek() == 'e' || Peek() == 'E') && IsDigit(Peek(1 + sign))) {
      at_ += 1 + sign;
      SkipAll(kDigits);
    }
    if (at_ == integer_end) return Integer(Text(), 10);
    // Unlike from_chars, strtod rounds what is too small to zero.
    const double real = std::strtod(std::string(Text()).c_str(), nullptr);
    if (std::isinf(real)) Fail(start_, "the number is too large");
    return Make(Token::Kind::kLiteral, Value::Double(real));
  }

  Token Integer(std::string_view digits, int base) {
    const std::optional<uint64_t> size = ParseWholly<uint64_t>(digits, base);
    const bool is_unsigned = Peek() == 'u' || Peek() == 'U';
    if (!size || (!is_unsigned && *size > uint64_t{1} << 63U)) Fail(start_, "the number is too large");
    if (is_unsigned) ++at_;
    if (IsNameCharacter(Peek()) && source_.substr(at_, 2) != "in") {
      while (IsNameCharacter(Peek())) ++at_;
      Fail(start_, fmt::format("{0} is not a number; write quantity({0}) or duration({0})", Quote(Text())));
    }
    return Make(Token::Kind::kLiteral, is_unsigned ? Value::Uint(*size) : Value::Int(static_cast<int64_t>(*size)));
  }

  Token Quoted(bool raw, bool bytes) {
    const bool triple = Peek(1) == Peek() && Peek(2) == Peek();
    const std::string_view quote = source_.substr(at_, triple ? 3 : 1);
    at_ += quote.size();
    std::string text;
    while (source_.substr(at_, quote.size()) != quote) {
      if (at_ == source_.size() || (!triple && (Peek() == '\n' || Peek() == '\r'))) {
        Fail(start_, "the string has no closing quote");
      }
      if (Peek() == '\\' && !raw) {
        Escape(bytes, text);
      } else {
        text += source_[at_++];
      }
    }
    at_ += quote.size();
    return Make(Token::Kind::kLiteral, Value::Text(bytes ? Type::kBytes : Type::kString, constants_.Copy(text)));
  }

  void Escape(bool bytes, std::string& text) {
    constexpr std::string_view kLetters = "abfnrtv\\?\"'`";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\?\"'`";
    const char letter = Peek(1);
    if (const size_t simple = kLetters.find(letter); simple != std::string_view::npos) {
      text += kMeanings[simple];
      at_ += 2;
      return;
    }
    const bool octal = letter >= '0' && letter <= '3';
    const bool unicode = !bytes && (letter == 'u' || letter == 'U');
    const size_t length = octal ? 3 : !unicode ? 2 : letter == 'u' ? 4 : 8;
    const size_t first = std::min(at_ + (octal ? 1 : 2), source_.size());
    const std::string_view digits = source_.substr(first, length);
    const std::optional<uint32_t> code = ParseWholly<uint32_t>(digits, octal ? 8 : 16);
    if (!(octal || unicode || letter == 'x' || letter == 'X') || digits.size() != length || !code || *code > 0x10FFFF ||
        (*code >= 0xD800 && *code <= 0xDFFF)) {
      Fail(at_, R"(unknown escape; write \\ for a backslash, or use a raw string such as r'\d+')");
    }
    if (bytes) {
      text += static_cast<char>(*code);
    } else {
      AppendUtf8(*code, text);
    }
    at_ = first + length;
  }

  std::string_view source_;
  Evaluation& constants_;
  size_t start_ = 0;
  size_t at_ = 0;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view source, Evaluation& constants) {
  if (const size_t invalid = FindInvalidUtf8(source); invalid != std::string_view::npos) {
    FailAt(source, source.substr(invalid), "the text is not UTF-8");
  }
  Lexer lexer(source, constants);
  std::vector<Token> tokens = {lexer.Next()};
  while (tokens.back().kind != Token::Kind::kEnd) tokens.push_back(lexer.Next());
  return tokens;
}

}  // namespace jobgate::cel
