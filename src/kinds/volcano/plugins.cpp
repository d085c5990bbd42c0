#include "kinds/volcano/plugins.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate::volcano {
namespace {

const std::vector<Plugin>& KnownPlugins() {
  using enum FlagType;
  static const std::vector<Plugin> plugins = {
      {.name = "env"},
      {.name = "svc",
       .flags = {{"publish-not-ready-addresses", kBoolean, "false"}, {"disable-network-policy", kBoolean, "false"}}},
      {.name = "ssh",
       .flags = {{"ssh-key-file-path", kText, "/root/.ssh"},
                 {"ssh-private-key", kText},
                 {"ssh-public-key", kText},
                 {"ssh-port", kInteger, "22"}}},
      {.name = "mpi", .flags = {{"master", kTask, "master"}, {"worker", kTask, "worker"}, {"port", kInteger, "22"}}},
      {.name = "pytorch",
       .flags = {{"master", kTask, "master"},
                 {"worker", kTask, "worker"},
                 {"port", kInteger, "23456"},
                 {"wait-master-enabled", kBoolean, "false"},
                 {"wait-master-timeout", kInteger, "300"},
                 {"wait-master-image", kText}}},
      {.name = "tensorflow",
       .flags = {{"ps", kTask, "ps"},
                 {"worker", kTask, "worker"},
                 {"chief", kTask, "chief"},
                 {"evaluator", kTask, "evaluator"},
                 {"port", kInteger, "2222"}}},
      {.name = "ray",
       .flags = {{"head", kTask, "head"},
                 {"headContainer", kText, "head"},
                 {"worker", kTask, "worker"},
                 {"workerContainer", kText, "worker"},
                 {"port", kInteger, "6379"},
                 {"dashboardPort", kInteger, "8265"},
                 {"clientPort", kInteger, "10001"}}},
      {.name = "hcclrank", .flags = {{"master", kTask, "master"}, {"worker", kTask, "worker"}}},
  };
  return plugins;
}

bool IsImplied(std::string_view name, const Field& plugins) {
  if (name == "ssh") return plugins["mpi"].exists();
  return name == "svc" && (plugins["mpi"] || plugins["pytorch"] || plugins["tensorflow"] || plugins["ray"]);
}

bool FitsType(const PluginFlag& flag) {
  if (flag.type == FlagType::kInteger) return ParseGoInteger(flag.value).has_value();
  return flag.type != FlagType::kBoolean ||
         Contains({"1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE"}, flag.value);
}

std::optional<ArgumentFault> ParseArguments(Plugin& plugin) {
  using enum ArgumentFault::Cause;
  const size_t count = plugin.field.is_array() ? plugin.field.size() : 0;
  for (size_t at = 0; at < count; ++at) {
    Field argument = plugin.field.item(at);
    std::string_view word = argument.text();
    if (word.size() < 2 || word[0] != '-' || word == "--") return ArgumentFault{kNotAFlag, argument};
    word.remove_prefix(word[1] == '-' ? 2 : 1);
    const size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals);
    const auto flag = std::ranges::find(plugin.flags, name, &PluginFlag::name);
    if (flag == plugin.flags.end()) return ArgumentFault{kUnknownFlag, argument, name};

    if (equals != std::string_view::npos) {
      flag->value = word.substr(equals + 1);
    } else if (flag->type == FlagType::kBoolean) {
      flag->value = "true";
    } else if (at + 1 < count) {
      argument = plugin.field.item(++at);
      flag->value = argument.text();
    } else {
      return ArgumentFault{kNoValue, argument, name};
    }
    flag->argument = argument;
    if (!FitsType(*flag)) return ArgumentFault{kBadValue, argument, name};
  }
  return std::nullopt;
}

// Removes the prefix that names the base.
int TakeBase(std::string_view& digits) {
  if (digits.size() < 2 || digits[0] != '0') return 10;
  const std::string letter = Lower(digits.substr(1, 1));
  if (!Contains({"x", "o", "b"}, letter)) return 8;
  digits.remove_prefix(2);
  if (digits.starts_with('_')) digits.remove_prefix(1);
  if (letter == "x") return 16;
  return letter == "o" ? 8 : 2;
}

}  // namespace

const PluginFlag& Plugin::Flag(std::string_view flag_name) const {
  return flags.at(std::ranges::find(flags, flag_name, &PluginFlag::name) - flags.begin());
}

std::vector<std::string_view> PluginNames() {
  std::vector<std::string_view> names;
  for (const Plugin& plugin : KnownPlugins()) names.push_back(plugin.name);
  return names;
}

std::vector<Plugin> ReadPlugins(const Field& plugins) {
  std::vector<Plugin> found;
  if (plugins.size() == 0) return found;
  for (const Plugin& known : KnownPlugins()) {
    if (!plugins[known.name] && !IsImplied(known.name, plugins)) continue;
    Plugin& plugin = found.emplace_back(known);
    plugin.field = plugins[known.name];
    plugin.fault = ParseArguments(plugin);
  }
  return found;
}

std::optional<int64_t> ParseGoInteger(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const int base = TakeBase(text);
  if (text.starts_with('-') || text.starts_with('_') || text.ends_with('_') ||
      text.find("__") != std::string_view::npos) {
    return std::nullopt;
  }
  std::string digits(text);
  std::erase(digits, '_');
  const std::optional<int64_t> value = ParseWholly<int64_t>(digits, base);
  return value && negative ? -*value : value;
}

}  // namespace jobgate::volcano
