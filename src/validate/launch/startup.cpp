#include "validate/launch/startup.h"

#include <algorithm>
#include <limits>

#include "base/text.h"

namespace jobgate::launch {
namespace {

constexpr int kDeepestShell = 3;
// A script that starts more is a test suite. The bound keeps each rule's work linear.
constexpr size_t kMostLaunchers = 8;
constexpr size_t kFirstVariable = std::numeric_limits<size_t>::max() / 2;

// torchrun takes each flag that is not given from a variable.
constexpr std::pair<std::string_view, Setting Launcher::*> kTorchrunVariables[] = {
    {"PET_NNODES", &Launcher::nodes},           {"PET_NPROC_PER_NODE", &Launcher::processes},
    {"PET_NODE_RANK", &Launcher::rank},         {"PET_MASTER_ADDR", &Launcher::address},
    {"PET_RDZV_ENDPOINT", &Launcher::endpoint}, {"PET_RDZV_BACKEND", &Launcher::backend}};

// Returns how many words at the front only pass the rest on as a command.
size_t CountWrapperWords(std::span<const Word> words) {
  const std::string_view program = ProgramName(words[0].text);
  if (Contains({"exec", "env", "time", "nohup", "tini", "dumb-init", "--", "export"}, program)) return 1;
  if (program.ends_with("entrypoint.sh")) return 1;
  const bool runs = Contains({"uv", "poetry", "pixi", "conda", "mamba", "micromamba"}, program) && words.size() > 1 &&
                    words[1].text == "run";
  if (!runs && !Contains({"timeout", "stdbuf", "nice", "numactl", "taskset", "nsys"}, program)) return 0;
  // These have flags of their own, so look for where a launcher starts. An environment may be named after one.
  constexpr size_t kMostWords = 24;
  for (size_t at = 1; at < std::min(words.size(), kMostWords); ++at) {
    if (Contains({"-n", "--name", "-e", "-o", "--with", "--extra", "--group"}, words[at - 1].text)) continue;
    if (ReadLauncher(words.subspan(at))) return at;
    if (IsPython(ProgramName(words[at].text)) || words[at].text.ends_with(".py")) break;
  }
  return 0;
}

bool ContainsIgnoringCase(std::string_view text, std::initializer_list<std::string_view> lower_case_words) {
  const std::string lower = Lower(text);
  return std::ranges::any_of(lower_case_words, [&](auto word) { return lower.find(word) != std::string::npos; });
}

}  // namespace

Command ReadCommand(const Field& container) {
  Command words;
  words.reserve(container["command"].size() + container["args"].size());
  for (const char* list : {"command", "args"}) {
    for (const Field item : container[list].items()) {
      const size_t variable = item.text().find('$');
      words.push_back({std::string(item.text().substr(0, variable)),
                       item.is_string() && variable == std::string_view::npos, words.size()});
    }
  }
  return words;
}

Field FieldOfWord(const Field& container, size_t item) {
  const Field command = container["command"];
  const size_t in_command = command.is_array() ? command.size() : 0;
  return item < in_command ? command.item(item) : container["args"].item(item - in_command);
}

bool IsShell(std::string_view program) { return Contains({"sh", "bash", "dash", "ash", "zsh", "ksh"}, program); }

std::optional<size_t> FindShellScript(std::span<const Word> words) {
  if (words.empty() || !IsShell(ProgramName(words[0].text))) return std::nullopt;
  bool takes_script = false;
  for (size_t at = 1; at < words.size(); ++at) {
    const std::string& word = words[at].text;
    if (!word.starts_with('-') && !word.starts_with('+')) return takes_script ? std::optional(at) : std::nullopt;
    if (word.starts_with("--")) continue;
    takes_script = takes_script || word.find('c') != std::string::npos;
    if (word.find_first_of("oO") != std::string::npos) ++at;  // As in -euo pipefail.
  }
  return std::nullopt;
}

Startup::Startup(const Role& of_role, const Field& main, const Field& script)
    : role(&of_role), container(main), script_(script) {
  if (!script_.nowhere()) {
    ReadScript(script_.text(), 0, 1);
  } else {
    ReadWords(ReadCommand(container), 0);
  }
  readable = readable && launchers.size() <= kMostLaunchers;
  if (readable) return;
  launchers.clear();
  assignments_.clear();
}

void Startup::ReadScript(std::string_view script, size_t item, int depth) {
  const auto commands = depth <= kDeepestShell ? SplitScript(script, item) : std::nullopt;
  readable = readable && commands.has_value();
  if (!commands) return;
  for (const Command& command : *commands) ReadWords(command, depth);
}

void Startup::ReadWords(std::span<const Word> words, int depth) {
  while (!words.empty()) {
    const size_t skipped = TakeAssignment(words[0]) ? 1 : CountWrapperWords(words);
    if (skipped == 0) break;
    words = words.subspan(skipped);
  }
  if (words.empty() || launchers.size() > kMostLaunchers) return;
  has_sourced_ = has_sourced_ || Contains({"source", "."}, words[0].text);
  if (const std::optional<size_t> at = FindShellScript(words)) {
    const Word& script = words[*at];
    // In a script within a script, the outer shell has filled in the variables first.
    readable = readable && (depth == 0 || script.literal);
    ReadScript(depth == 0 ? FieldOfWord(container, script.item).text() : script.text, script.item, depth + 1);
  } else if (std::optional<Launcher> launcher = ReadLauncher(words)) {
    if (launcher->program == Program::kTorchrun && launcher->complete) FillFromVariables(*launcher);
    launchers.push_back(std::move(*launcher));
  }
}

bool Startup::TakeAssignment(const Word& word) {
  const size_t equals = word.text.find('=');
  if (equals == std::string::npos || equals == 0) return false;
  std::string name = word.text.substr(0, equals);
  if (!std::ranges::all_of(name, [](char c) { return IsAsciiAlphanumeric(c) || c == '_'; })) return false;
  assignments_.push_back({std::move(name), {word.text.substr(equals + 1), word.literal, word.item}});
  return true;
}

void Startup::FillFromVariables(Launcher& launcher) {
  // Few jobs set any, so one look at the names saves a search for each.
  bool any_set = !assignments_.empty();
  for (const Field entry : container["env"].items()) any_set = any_set || entry["name"].text().starts_with("PET_");
  for (const auto& [name, setting] : kTorchrunVariables) {
    if ((launcher.*setting).given()) continue;
    const Variable variable = any_set ? Find(name) : Variable();
    if (!variable.field && !OperatorSets(name)) continue;
    launcher.*
        setting = {std::string(name),
                   {std::string(variable.value), !variable.value.empty(), kFirstVariable + variable_fields_.size()}};
    variable_fields_.push_back(variable.field);
  }
}

Field Startup::FieldOf(size_t item) const {
  if (item >= kFirstVariable) return variable_fields_[item - kFirstVariable];
  return script_.nowhere() ? FieldOfWord(container, item) : script_;
}

bool Startup::OperatorSets(std::string_view name) const {
  const Wiring& wiring = role->wiring;
  return Contains(wiring.variables, name) && (wiring.container.empty() || wiring.container == container["name"].text());
}

Variable Startup::Find(std::string_view name) const {
  const auto assigned =
      std::find_if(assignments_.rbegin(), assignments_.rend(), [&](const Setting& one) { return one.name == name; });
  if (assigned != assignments_.rend()) return {assigned->text(), FieldOf(*assigned), true};
  if (OperatorSets(name)) return {};
  const Field entry = container["env"].find("name", name);
  const std::string_view value = entry["value"].text();
  const bool known = readable && value.find('$') == std::string_view::npos;
  return {known ? value : std::string_view(), value.empty() ? entry : entry["value"]};
}

bool Startup::Mentions(std::initializer_list<std::string_view> lower_case_words) const {
  const auto mentioned_in = [&](const Field& field) {
    return field &&
           ContainsIgnoringCase(field.is_string() ? std::string(field.text()) : field.Dump(), lower_case_words);
  };
  return mentioned_in(script_) || mentioned_in(container["command"]) || mentioned_in(container["args"]) ||
         mentioned_in(container["env"]);
}

const std::vector<Startup>& ReadStartups(const Workload& job) {
  if (job.startups.value) return *job.startups.value;
  std::vector<Startup> startups;
  startups.reserve(job.roles.size());
  for (const Role& role : job.roles) {
    if (role.replicas <= 0) continue;
    if (!role.wiring.script.nowhere()) {
      startups.emplace_back(role, role.spec["containers"].item(0), role.wiring.script);
      continue;
    }
    for (const Container& container : role.containers) {
      if (!container.init) startups.emplace_back(role, container.field);
    }
  }
  job.startups.value = std::make_shared<std::vector<Startup>>(std::move(startups));
  return *job.startups.value;
}

std::optional<Startup> ReadEntrypoint(const Workload& job) {
  if (job.roles.empty() || !job.roles.front().wiring.entrypoint) return std::nullopt;
  const Role& role = job.roles.front();
  return Startup(role, role.spec["containers"].item(0), role.wiring.entrypoint);
}

}  // namespace jobgate::launch
