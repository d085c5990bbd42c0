// Commands that were written for a shell, and get none.
#include <re2/re2.h>

#include <algorithm>

#include "base/text.h"
#include "validate/checks.h"
#include "validate/launch/launch_rules.h"

namespace jobgate::launch {
namespace {

constexpr std::string_view kShellOperators[] = {"&&", "||", "|", ">", ">>", "2>&1", "&>", ";"};
constexpr std::string_view kBlanks = " \t\n";

bool IsWholeLine(std::string_view program) {
  const std::string_view trimmed = Trim(program);
  const size_t blank = trimmed.find_first_of(kBlanks);
  if (blank == std::string_view::npos || trimmed.substr(0, blank).find('\\') != std::string_view::npos) return false;
  // "/opt/my tools/run" is a path with a space in it.
  static const RE2 kPathWithSpaces(R"(/[^\s.]*( \w[^\s./]*)+/\S+)");
  const std::string_view first = ProgramName(trimmed.substr(0, blank));
  return IsPython(first) || IsShell(first) || !RE2::FullMatch(trimmed, kPathWithSpaces);
}

// What follows the script of `sh -c` becomes $0, $1 and so on.
void CheckShellArguments(const Field& container, const Command& words, size_t script_at, Findings& out) {
  static const RE2 kUsesArguments(R"(\$\{?[0-9@*#]|\bshift\b|\bgetopts\b|\bsource\b|(^|[;&\s])\. )");
  const auto is_filler = [](const Word& word) {
    return word.literal && (Contains({"", "--", "_", "-"}, Trim(word.text)) || IsShell(word.text));
  };
  const auto extra = std::find_if_not(words.begin() + static_cast<ptrdiff_t>(script_at) + 1, words.end(), is_filler);
  if (extra == words.end() || RE2::PartialMatch(FieldOfWord(container, script_at).text(), kUsesArguments)) return;
  out.Warn(FieldOfWord(container, extra->item),
           "the shell runs only the first item after -c, so this one and those after it are lost",
           "join them into that one string");
}

// Python and the launchers take "--lr 0.1" and "train.py --lr" as one word, which they do not know.
void CheckJoinedArguments(const Field& container, const Command& words, Findings& out) {
  for (size_t at = 1; at < words.size(); ++at) {
    const std::string& before = words[at - 1].text;
    const Field item = FieldOfWord(container, at);
    // It may be the value of the flag before it.
    const bool follows_flag = before.starts_with('-') && before.find('=') == std::string::npos && before != "-u";
    re2::StringPiece text = item.text();
    if (follows_flag || item.text().find(' ') == std::string_view::npos) continue;
    static const RE2 kJoined(R"((--[\w-]+(=\S*)? +-|--[\w-]+ +[^\s-]|[^\s=]+\.py +\S|-m +\S))");
    if (!RE2::Consume(&text, kJoined)) continue;
    out.Warn(item, "this item holds several arguments, and the program gets them as one", FixForArguments(item.text()));
    return;
  }
}

constexpr const char* kUseShell = "write command: [sh, -c], and the whole line as the one item of args";

// The fix must keep the items that follow the line.
std::string FixWholeLine(const Field& container) {
  const std::string_view line = container["command"].item(0).text();
  const bool has_more_items = container["command"].size() > 1;
  std::string fix = FixForCommandLine(line);
  const bool adds_shell = fix.find(R"("-c", )") != std::string::npos;
  if (adds_shell && (has_more_items || container["args"].size() > 0))
    return "write command: [sh, -c], and this line with all the items after it as the one item of args";
  return has_more_items ? FixForArguments(line) : fix;
}

bool IsShellOnlyWord(std::string_view word) {
  if (word.find('=') == std::string_view::npos) return Contains({"cd", "source", "export", "exec"}, word);
  static const RE2 kAssignment(R"([A-Za-z_]\w*=.*)");
  return RE2::FullMatch(word, kAssignment);
}

void CheckCommand(const Field& container, Findings& out) {
  const Field first = container["command"].item(0);
  if (!first.is_string()) return;  // The image's entrypoint may be a shell.
  if (IsWholeLine(first.text())) {
    out.Warn(first, "this whole line is taken as the name of one program, so the container cannot start",
             FixWholeLine(container));
    return;
  }
  if (IsShellOnlyWord(first.text())) {
    out.Warn(first,
             "only a shell knows this word, and it is taken as the name of a program, so the container cannot start",
             kUseShell);
    return;
  }
  const Command words = ReadCommand(container);
  const std::string_view program = ProgramName(words[0].text);
  if (const std::optional<size_t> script_at = FindShellScript(words))
    return CheckShellArguments(container, words, *script_at, out);
  if (IsShell(program) && words.size() > 1 && !words[1].text.starts_with('-') && IsWholeLine(words[1].text)) {
    out.Warn(FieldOfWord(container, 1),
             fmt::format("without -c, {} takes this whole line as the name of a file", program),
             "put an item -c before it");
    return;
  }
  // These may hand their arguments to a shell.
  if (!words[0].literal || program.ends_with(".sh") || IsShell(program) ||
      Contains({"ssh", "su", "watch", "horovodrun", "find"}, program))
    return;
  const auto shell_word =
      std::ranges::find_if(words, [](const Word& word) { return Contains(kShellOperators, word.text); });
  if (shell_word != words.end()) {
    out.Warn(FieldOfWord(container, shell_word->item),
             fmt::format("no shell runs this command, so {} gets {} as an argument", Quote(program),
                         Quote(shell_word->text)),
             kUseShell);
  } else if (IsPython(program) || ReadLauncher(words)) {
    CheckJoinedArguments(container, words, out);
  }
}

void CheckCommands(const Role& role, const Container& container, Findings& out) {
  if (role.wiring.wraps_command) return;
  if (!out.Broken(container.field["command"]) && !out.Broken(container.field["args"]))
    CheckCommand(container.field, out);
}

constexpr Rule kCommandRules[] = {
    {{.id = "launch/command",
      .severity = Severity::kWarning,
      .why = "Kubernetes runs a command without a shell: the first item is the program, and each other item is one "
             "argument. A whole line in one item is not split, and && or | is only a word.",
      .example = R"(kind: JAXJob
spec:
  jaxReplicaSpecs:
    Worker:
      template:
        spec:
          containers: [{name: jax, image: "jax:1", command: [python train.py --epochs 3]}])",
      .fix = "Give each word an item of its own, or write [sh, -c, LINE]."},
     {EachContainer<CheckCommands>}},
};

}  // namespace

RuleTable CommandRules() { return kCommandRules; }

}  // namespace jobgate::launch
