#include "cli/command_line.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <map>
#include <memory>
#include <utility>

#include "base/text.h"
#include "engine/catalog.h"

namespace jobgate {
namespace {

const std::map<std::string, std::string_view>& CompletionScripts() {
  static const std::map<std::string, std::string_view> scripts = {{"bash", R"sh(_jobgate() {
  local words
  # bash ends a word at "=", so --output=js arrives as three.
  read -ra words <<<"${COMP_WORDS[*]:1:COMP_CWORD-1}"
  mapfile -t COMPREPLY < <(jobgate __complete "${words[@]}" "${COMP_WORDS[COMP_CWORD]#=}" 2>/dev/null | grep -v '^:')
}
complete -o default -F _jobgate jobgate
)sh"},
                                                                  {"zsh", R"sh(#compdef jobgate
_jobgate() {
  local -a found
  found=(${${(f)"$(jobgate __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"}:#:*})
  compset -P '--*='
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _jobgate ]]; then _jobgate "$@"; else compdef _jobgate jobgate; fi
)sh"},
                                                                  {"fish", R"sh(function __jobgate_candidates
    set -l word (commandline -ct)
    set -l flag (string match -r -- '^--[^=]*=' "$word")
    for found in (jobgate __complete (commandline -opc)[2..] "$word" 2>/dev/null | string match -v ':*')
        echo "$flag$found"
    end
end
complete -c jobgate -f -n 'count (__jobgate_candidates) >/dev/null' -a '(__jobgate_candidates)'
)sh"}};
  return scripts;
}

// CLI11 shows an option's choices only in its type's name, as "TEXT:{a,b}".
std::vector<std::string> ChoicesOf(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const size_t open = type.find('{');
  if (open == std::string::npos) return {};
  const auto choices = Split(std::string_view(type).substr(open + 1, type.find('}') - open - 1), ',');
  return {choices.begin(), choices.end()};
}

std::vector<std::string> CandidatesIn(const CLI::App& command, bool flags) {
  std::vector<std::string> found;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;  // It is hidden.
    if (flags) {
      for (const std::string& name : option->get_lnames()) found.push_back("--" + name);
    } else if (option->get_positional()) {
      for (std::string& choice : ChoicesOf(*option)) found.push_back(std::move(choice));
    }
  }
  if (flags) return found;
  for (const CLI::App* subcommand : command.get_subcommands({})) found.push_back(subcommand->get_name());
  if (command.get_name() == "explain") {
    for (const RuleInfo* rule : BuiltInCatalog().rules()) found.emplace_back(rule->id);
  }
  return found;
}

}  // namespace

void AddCompletionCommand(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  CLI::App& completion = *app.add_subcommand("completion", "Print a script that completes commands in a shell");
  completion.add_option("shell", *shell, "Your shell")->required()->check(CLI::IsMember(CompletionScripts()));
  completion.footer("Examples:\n  source <(jobgate completion bash)\n  jobgate completion fish | source");
  completion.callback([shell] { fmt::print("{}", CompletionScripts().at(*shell)); });
}

void PrintCompletions(const CLI::App& app, std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  std::string start = std::move(words.back());
  words.pop_back();
  if (const size_t equals = start.find('='); start.starts_with("--") && equals != std::string::npos) {
    words.push_back(start.substr(0, equals));
    start.erase(0, equals + 1);
  }
  std::erase(words, "=");

  const CLI::App* command = &app;
  const CLI::Option* awaits_value = nullptr;
  for (const std::string& word : words) {
    if (std::exchange(awaits_value, nullptr) != nullptr) continue;
    const CLI::Option* option = word.starts_with('-') ? command->get_option_no_throw(word) : nullptr;
    if (option != nullptr && option->get_items_expected_min() > 0) awaits_value = option;
    for (const CLI::App* subcommand : command->get_subcommands({})) {
      if (subcommand->get_name() == word) command = subcommand;
    }
  }

  bool any = false;
  for (const std::string& candidate :
       awaits_value != nullptr ? ChoicesOf(*awaits_value) : CandidatesIn(*command, start.starts_with('-'))) {
    if (!candidate.starts_with(start)) continue;
    fmt::print("{}\n", candidate);
    any = true;
  }
  fmt::print(":{}\n", any ? 4 : 0);
}

}  // namespace jobgate
