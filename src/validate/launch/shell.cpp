#include "validate/launch/shell.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate::launch {
namespace {

// After one of these, what runs next cannot be told from the text.
constexpr std::string_view kControlWords[] = {"if", "for", "while", "until", "case", "select", "function",
                                              "{",  "[",   "[[",    "test",  "!",    "eval",   "alias"};

class ScriptSplitter {
 public:
  ScriptSplitter(std::string_view script, size_t item) : rest_(script), item_(item) {}

  std::optional<std::vector<Command>> Split() && {
    while (plain_ && !rest_.empty()) Step();
    EndCommand();
    if (!plain_) return std::nullopt;
    return std::move(commands_);
  }

 private:
  char Next() {
    const char c = rest_.front();
    rest_.remove_prefix(1);
    return c;
  }

  bool Skip(char c) {
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Step() {
    switch (const char c = Next()) {
      case ' ':
      case '\t':
        return EndWord();
      case '\n':
      case ';':
        return EndCommand();
      case '&':
        if (Skip('>')) return Redirect();
        Skip('&');
        return EndCommand();
      case '|':
        EndCommand();
        is_fallback_ = Skip('|');
        return;
      case '<':
      case '>':
        if (c == '<' && Skip('<')) plain_ = false;
        return Redirect();
      case '(':
      case ')':
        plain_ = false;
        return;
      case '\'':
        return ReadSingleQuoted();
      case '"':
        return ReadDoubleQuoted();
      case '\\':
        if (!Skip('\n') && !rest_.empty()) Append(Next());
        return;
      case '#':
        if (in_word_) return Append(c);
        return rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      default:
        return AppendOrExpand(c);
    }
  }

  void Append(char c) {
    in_word_ = true;
    if (word_.literal) word_.text += c;
  }

  void AppendOrExpand(char c) {
    if (c != '$' && c != '`') return Append(c);
    in_word_ = true;
    word_.literal = false;
    if (c == '`') return SkipPast('`', '`');
    if (Skip('(')) return SkipPast('(', ')');
    if (Skip('{')) SkipPast('{', '}');
  }

  void SkipPast(char open, char close) {
    for (size_t depth = 1; !rest_.empty();) {
      const char c = Next();
      if (c == close && --depth == 0) return;
      if (c == open) ++depth;
    }
    plain_ = false;
  }

  void ReadSingleQuoted() {
    in_word_ = true;
    while (!rest_.empty()) {
      const char c = Next();
      if (c == '\'') return;
      // Kubernetes fills in $(NAME) before the shell sees the quotes.
      if (c == '$' && rest_.starts_with('(')) word_.literal = false;
      Append(c);
    }
    plain_ = false;
  }

  void ReadDoubleQuoted() {
    in_word_ = true;
    while (!rest_.empty()) {
      const char c = Next();
      if (c == '"') return;
      if (c != '\\') {
        AppendOrExpand(c);
      } else if (!Skip('\n') && !rest_.empty()) {
        Append(Next());
      }
    }
    plain_ = false;
  }

  // Drops the descriptor before the operator, as in 2>, and the word after it.
  void Redirect() {
    if (word_.literal && word_.text.find_first_not_of("0123456789") == std::string::npos) {
      word_ = {};
      in_word_ = false;
    }
    EndWord();
    Skip('>');
    Skip('&');
    is_target_ = true;
  }

  void EndWord() {
    if (!in_word_) return;
    word_.item = item_;
    if (!is_target_) command_.push_back(std::move(word_));
    word_ = {};
    in_word_ = is_target_ = false;
  }

  void EndCommand() {
    EndWord();
    if (command_.empty()) return;
    const std::string& program = command_.front().text;
    // `|| true` and `|| exit 1` choose no other way to start the job.
    if (Contains(kControlWords, program) || (is_fallback_ && !Contains({"true", ":", "exit", "echo"}, program))) {
      plain_ = false;
    }
    commands_.push_back(std::move(command_));
    command_.clear();
    is_fallback_ = false;
  }

  std::string_view rest_;
  size_t item_;
  std::vector<Command> commands_;
  Command command_;
  Word word_;
  bool in_word_ = false;
  bool is_target_ = false;
  bool is_fallback_ = false;
  bool plain_ = true;
};

}  // namespace

std::optional<std::vector<Command>> SplitScript(std::string_view script, size_t item) {
  return ScriptSplitter(script, item).Split();
}

}  // namespace jobgate::launch
