#include "cli/lint/lint_config.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "lint/input/inputs.h"
#include "policy/policy.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

// A repository's file must not make a plain `jobgate lint` write files, or run a kubeconfig's credential plugin.
constexpr std::string_view kCommandLineOnly[] = {"help",           "config",     "no-config", "fix",    "dry-run",
                                                 "write-baseline", "kubeconfig", "cluster",   "context"};

std::string FindConfigAbove(std::filesystem::path folder) {
  std::error_code ignored;
  for (;; folder = folder.parent_path()) {
    for (const char* name : {".jobgate.yaml", ".jobgate.yml"}) {
      if (std::filesystem::exists(folder / name, ignored)) return ShortPath(folder / name);
    }
    if (std::filesystem::exists(folder / ".git", ignored) || folder == folder.parent_path()) return {};
  }
}

// "allow-placeholders" for allowPlaceholders.
std::string AsFlagName(std::string_view key) {
  std::string name;
  for (const char c : key) name += c >= 'A' && c <= 'Z' ? "-" + Lower({&c, 1}) : std::string(1, c);
  return name;
}

}  // namespace

class LintConfig::Reader {
 public:
  Reader(const std::string& path, CLI::App& command, LintConfig& config)
      : path_(path), command_(command), config_(config), text_(DecodeText(ReadFile(path))) {}

  void Read() {
    std::vector<SourceDocument> documents = ReadDocuments(text_);
    if (documents.empty()) return;
    document_ = std::move(documents[0]);
    if (const auto& error = document_.error) Fail(error->position, error->message + "; " + error->fix);
    if (documents.size() > 1) Fail({documents[1].line, 1}, "expected one document, and here is a second");
    for (const RepeatedKey& key : document_.repeated_keys) Fail(key.second, key.path.str() + " is given twice");
    const Tree tree(document_.value);
    if (!tree.root().is_object()) Fail(tree.root(), "expected flags and their values, such as policy: policy.yaml");
    const bool namespace_given = command_.count("--namespace") > 0;
    for (const auto [key, value] : tree.root().members()) {
      key == "namespaces" ? ReadNamespaces(value) : ReadFlag(key, value);
    }
    if (namespace_given) config_.namespaces_.clear();
  }

 private:
  [[noreturn]] void Fail(Position at, const std::string& message) const {
    throw Failure(fmt::format("{}:{}:{}: {}", Printable(path_), at.line, at.column, message));
  }
  [[noreturn]] void Fail(const Field& at, const std::string& message) const {
    Fail(document_.syntax.Locate(at.path()), message);
  }

  // As it is written, so that 1.30 stays 1.30.
  std::string TextOf(const Field& value) const {
    if (!value || value.is_array() || value.is_object()) Fail(value, "expected a single value, not " + Show(value));
    return std::string(value.is_string() ? value.text() : document_.syntax.Spelling(value.path()));
  }

  void CheckNamespace(const Field& value) const {
    if (const auto fault = FindNameFault(TextOf(value), NameFormat::kDnsLabel)) {
      Fail(value, fmt::format("the namespace {} {}; {}", Show(value), fault->problem, fault->fix));
    }
  }

  void ReadNamespaces(const Field& map) {
    if (!map.is_object()) Fail(map, "expected paths and their namespaces, such as teams/speech: speech");
    for (const auto [pattern, value] : map.members()) {
      CheckNamespace(value);
      std::string plain = std::filesystem::path(pattern).lexically_normal();
      if (plain.ends_with('/')) plain.pop_back();
      config_.namespaces_.emplace_back(plain == "." ? "*" : plain, TextOf(value));
    }
    std::ranges::stable_sort(config_.namespaces_, std::greater(), [](const auto& entry) { return entry.first.size(); });
  }

  CLI::Option& OptionFor(std::string_view key, const Field& value) const {
    const std::string name = AsFlagName(key);
    if (Contains(kCommandLineOnly, name)) Fail(value, fmt::format("--{} can be given only on the command line", name));
    std::vector<std::string> known = {"namespaces"};
    for (CLI::Option* option : command_.get_options([](const CLI::Option*) { return true; })) {
      if (option->get_single_name() == name) return *option;
      if (!Contains(kCommandLineOnly, option->get_single_name())) known.push_back(option->get_single_name());
    }
    Fail(value, fmt::format("{} is not a flag of lint; {}", Quote(key),
                            SuggestOneOf(name, std::vector<std::string_view>(known.begin(), known.end()))));
  }

  void ReadFlag(std::string_view key, const Field& value) {
    CLI::Option& option = OptionFor(key, value);
    const bool is_switch = option.get_expected_max() == 0;
    if (is_switch && !value.boolean()) Fail(value, "expected true or false, not " + Show(value));
    if (key == "namespace") CheckNamespace(value);
    std::vector<std::string> texts;
    if (value.is_array() && option.get_expected_max() > 1) {
      for (const Field item : value.items()) texts.push_back(TextOf(item));
    } else {
      texts.push_back(is_switch ? value.Dump() : TextOf(value));
    }
    // The command line replaces the file's value, but adds to what the file excludes.
    if (texts.empty() || (option.count() > 0 && key != "exclude")) return;
    const std::string type = option.get_type_name();
    const bool is_path = type.starts_with("PATH") || type.starts_with("FILE") || type.starts_with("FOLDER");
    for (const std::string& text : texts) {
      if (text.empty()) Fail(value, "the value is empty");
      option.add_result(is_path ? ShortPath(std::filesystem::path(config_.folder_) / text) : text);
    }
    try {
      option.run_callback();
    } catch (const CLI::ParseError& error) {
      Fail(value, error.what());
    }
  }

  const std::string& path_;
  CLI::App& command_;
  LintConfig& config_;
  std::string text_;
  SourceDocument document_;
};

std::string LintConfig::Find(const std::vector<std::string>& paths) {
  std::optional<std::filesystem::path> common;
  for (const std::string& path : paths) {
    const std::filesystem::path whole = WholePath(path);
    if (!common) common = whole;
    while (std::mismatch(common->begin(), common->end(), whole.begin(), whole.end()).first != common->end()) {
      common = common->parent_path();
    }
  }
  const std::string found = common ? FindConfigAbove(*common) : "";
  return found.empty() ? FindConfigAbove(WholePath(".")) : found;
}

LintConfig::LintConfig(const std::string& path, CLI::App& command)
    : folder_(std::filesystem::path(WholePath(path)).parent_path()) {
  Reader(path, command, *this).Read();
}

std::string LintConfig::NamespaceOf(const std::string& file) const {
  const std::optional<std::string> within = namespaces_.empty() ? std::nullopt : PathWithin(folder_, file);
  for (const auto& [pattern, namespace_name] : namespaces_) {
    if (within && (MatchesGlob(pattern, *within) || MatchesGlob(pattern + "/*", *within))) return namespace_name;
  }
  return {};
}

}  // namespace jobgate
