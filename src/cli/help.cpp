#include "cli/help.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kHelpWidth = 80;
constexpr size_t kDescriptionColumn = 26;

// Breaks `text` between words. It starts at `column`, and so does each further line.
std::string WrapHelp(std::string_view text, size_t column) {
  std::string wrapped;
  size_t used = column;
  for (const std::string_view word : Split(text, ' ')) {
    if (used > column) {
      const bool fits = used + 1 + word.size() <= kHelpWidth;
      wrapped += fits ? " " : "\n" + std::string(column, ' ');
      used = fits ? used + 1 : column;
    }
    wrapped += word;
    used += word.size();
  }
  return wrapped;
}

std::string HelpRow(const std::string& name, std::string_view description) {
  const std::string start = "  " + name;
  const std::string gap = start.size() + 2 <= kDescriptionColumn ? std::string(kDescriptionColumn - start.size(), ' ')
                                                                 : "\n" + std::string(kDescriptionColumn, ' ');
  return start + gap + WrapHelp(description, kDescriptionColumn) + "\n";
}

// What stands for an option's value: "PATH", or "text|json" where CLI11 has "TEXT:{text,json}".
std::string ValueNameOf(const CLI::Option& option) {
  std::string type = option.get_type_name();
  if (const size_t open = type.find('{'); open != std::string::npos) {
    type = type.substr(open + 1, type.find('}') - open - 1);
    std::ranges::replace(type, ',', '|');
  }
  return type == "TEXT" && option.get_positional() ? option.get_name() : type;
}

std::string SpellingOf(const CLI::Option& option) {
  if (option.get_positional()) return ValueNameOf(option);
  const std::string names = option.get_name(false, true);
  return option.get_items_expected_min() == 0 ? names : names + " " + ValueNameOf(option);
}

std::string DescriptionOf(const CLI::Option& option) {
  const std::string value = option.get_default_str();
  return value.empty() ? option.get_description() : fmt::format("{} (default: {})", option.get_description(), value);
}

std::string UsageOf(const CLI::App& command, std::string usage) {
  const auto is_flag = [&](const CLI::Option* option) {
    return option->nonpositional() && option != command.get_help_ptr();
  };
  if (!command.get_subcommands({}).empty()) return usage + " COMMAND";
  if (!command.get_options(is_flag).empty()) usage += " [OPTIONS]";
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_positional()) continue;
    const std::string value = ValueNameOf(*option) + (option->get_expected_max() > 1 ? "..." : "");
    usage += option->get_required() ? " " + value : " [" + value + "]";
  }
  return usage;
}

// A footer's indented lines are examples, and the others are sentences.
bool IsExampleLine(std::string_view line) { return line.starts_with("  "); }

class ReadableHelp : public CLI::Formatter {
 public:
  ReadableHelp() { label("Positionals", "Arguments"); }

  std::string make_usage(const CLI::App* command, std::string name) const override {
    return fmt::format("Usage: {}\n", UsageOf(*command, std::move(name)));
  }
  std::string make_option(const CLI::Option* option, bool /*is_positional*/) const override {
    return HelpRow(SpellingOf(*option), DescriptionOf(*option));
  }
  std::string make_subcommand(const CLI::App* command) const override {
    return HelpRow(command->get_name(), command->get_description());
  }
  std::string make_footer(const CLI::App* command) const override {
    const std::string footer = command->get_footer();
    if (footer.empty()) return "";
    std::string text;
    for (const std::string_view line : Split(footer, '\n'))
      text += (IsExampleLine(line) ? std::string(line) : WrapHelp(line, 0)) + "\n";
    return text;
  }
};

using CommandsByName = std::map<std::string, const CLI::App*>;

void CollectCommands(const CLI::App& parent, const std::string& prefix, CommandsByName& commands) {
  for (const CLI::App* command : parent.get_subcommands({})) {
    const std::string name = prefix + command->get_name();
    if (command->get_subcommands({}).empty()) commands[name] = command;
    CollectCommands(*command, name + " ", commands);
  }
}

// Marks as code the flags and variables that a sentence of help names.
std::string MarkdownSentence(std::string text) {
  static const RE2 kBareCode(R"((^| )(--[a-z-]*|\$\{?[A-Z]+\}?|~/[\w./]*\w|'[^' ]*'))");
  RE2::GlobalReplace(&text, kBareCode, R"(\1`\2`)");
  return text;
}

std::vector<std::string> OptionItems(const CLI::App& command) {
  std::vector<std::string> items;
  for (const CLI::Option* option : command.get_options()) {
    if (option == command.get_help_ptr() || option->get_description().empty()) continue;
    items.push_back(fmt::format("- `{}`: {}\n", SpellingOf(*option), MarkdownSentence(DescriptionOf(*option))));
  }
  return items;
}

std::string MarkdownFooter(const std::string& footer) {
  std::string text;
  bool in_block = false;
  for (const std::string_view line : Split(footer, '\n')) {
    if (line == "Examples:" || line == "Example:") continue;
    if (IsExampleLine(line) != in_block) text += in_block ? "```\n" : "\n```\n";
    in_block = IsExampleLine(line);
    if (in_block) text += fmt::format("{}\n", line.substr(2));
    if (!in_block && !line.empty()) text += fmt::format("\n{}\n", MarkdownSentence(std::string(line)));
  }
  return in_block ? text + "```\n" : text;
}

}  // namespace

void UseReadableHelp(CLI::App& app) {
  app.formatter(std::make_shared<ReadableHelp>());
  app.group("Commands");
}

std::string CommandReference(const CLI::App& app) {
  CommandsByName commands;
  CollectCommands(app, "", commands);
  // The commands that have each option, and then the options that each set of commands shares.
  std::map<std::string, std::vector<std::string>> users;
  for (const auto& [name, command] : commands) {
    for (const std::string& item : OptionItems(*command))
      if (item.starts_with("- `-")) users[item].push_back("`" + name + "`");
  }
  std::map<std::string, std::string> shared;
  for (const auto& [item, names] : users)
    if (names.size() > 1) shared[Join(names, ", ")] += item;

  std::string page =
      "# Commands\n\n`make docs` writes this page from `--help`. Options that several commands take are "
      "[at the end](#shared-options).\n";
  for (const auto& [name, command] : commands) {
    page += fmt::format("\n## {}\n\n`{}`\n\n{}.\n{}", name, UsageOf(*command, "jobgate " + name),
                        command->get_description(), MarkdownFooter(command->get_footer()));
    std::string own;
    for (const std::string& item : OptionItems(*command))
      if (users[item].size() <= 1) own += item;
    if (!own.empty()) page += "\n" + own;
  }
  page += "\n## Shared options\n";
  for (const auto& [names, items] : shared) page += fmt::format("\n{}:\n\n{}", names, items);
  return page;
}

}  // namespace jobgate
