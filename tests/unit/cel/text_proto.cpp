#include "cel/text_proto.h"

#include <algorithm>
#include <charconv>

#include "cel/unicode.h"

namespace jobgate::cel {
namespace {

class ProtoReader {
 public:
  explicit ProtoReader(std::string_view text) : rest_(text) {}

  std::vector<ProtoField> Fields() {
    std::vector<ProtoField> fields;
    for (Skip(); !rest_.empty() && !Accept('}'); Skip()) {
      ProtoField& field = fields.emplace_back();
      field.name = Word();
      Skip();
      if (Accept('{')) {
        field.fields = Fields();
      } else if (!AtQuote()) {
        field.scalar = Word();
      } else {
        for (; AtQuote(); Skip()) Quoted(field.scalar);
      }
    }
    return fields;
  }

 private:
  bool AtQuote() const { return rest_.starts_with('"') || rest_.starts_with('\''); }
  bool Accept(char c) { return rest_.starts_with(c) && !Take(1).empty(); }
  std::string_view Take(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  std::string_view Word() { return Take(std::max<size_t>(rest_.find_first_of(" \t\n:,{}"), 1)); }

  void Skip() {
    Take(rest_.find_first_not_of(" \t\n:,;"));
    if (!rest_.starts_with('#')) return;
    Take(rest_.find('\n'));
    Skip();
  }

  uint32_t Digits(size_t most, int base) {
    const std::string_view digits = rest_.substr(0, most);
    uint32_t number = 0;
    Take(static_cast<size_t>(std::from_chars(digits.begin(), digits.end(), number, base).ptr - digits.begin()));
    return number;
  }

  void Quoted(std::string& out) {
    const char quote = Take(1)[0];
    while (!rest_.empty() && !Accept(quote)) {
      if (!Accept('\\')) {
        out += Take(1);
      } else if (rest_[0] >= '0' && rest_[0] <= '7') {
        out += static_cast<char>(Digits(3, 8));
      } else if (Accept('x') || Accept('X')) {
        out += static_cast<char>(Digits(2, 16));
      } else if (rest_[0] == 'u' || rest_[0] == 'U') {
        AppendUtf8(Digits(Take(1) == "u" ? 4 : 8, 16), out);
      } else {
        const char letter = Take(1)[0];
        const size_t control = std::string_view("abfnrtv").find(letter);
        out += control != std::string_view::npos ? "\a\b\f\n\r\t\v"[control] : letter;
      }
    }
  }

  std::string_view rest_;
};

}  // namespace

const ProtoField* ProtoField::Find(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &ProtoField::name);
  return found != fields.end() ? &*found : nullptr;
}

bool ProtoField::Mentions(std::string_view field_name) const {
  return name == field_name ||
         std::ranges::any_of(fields, [&](const ProtoField& field) { return field.Mentions(field_name); });
}

ProtoField ReadTextProto(std::string_view text) { return {.fields = ProtoReader(text).Fields()}; }

}  // namespace jobgate::cel
