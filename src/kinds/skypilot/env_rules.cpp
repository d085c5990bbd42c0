// No finding here shows a value: any of them may be a secret.

#include <re2/re2.h>

#include "base/credentials.h"
#include "base/masking.h"
#include "kinds/skypilot/rules.h"

namespace jobgate::skypilot {
namespace {

constexpr std::string_view kSecretReference = "secrets:";

void CheckEnvs(const Workload& job, Findings& out) {
  static const RE2 kName("[a-zA-Z_][a-zA-Z0-9_]*");
  const Field envs = job.root["envs"];
  if (envs && !envs.is_object()) out.Error(envs, "envs must be a map", "write each variable as NAME: value");
  if (!envs.is_object()) return;
  for (const Cell& variable : envs.cell().children()) {
    const std::string_view name = variable.key();
    if (RE2::FullMatch(name, kName)) continue;
    out.Error(envs[name], "this is not the name of an environment variable",
              R"(use letters, digits and "_", and do not start with a digit)");
  }
}

void CheckUnexpandedValues(const Workload& job, Findings& out) {
  static const RE2 kOnlyAVariable(R"(\$(\w+|\{\w+\}))");
  for (const auto& [map, flag] : {std::pair("envs", "--env"), std::pair("secrets", "--secret")}) {
    for (const auto [name, value] : job.root[map].members()) {
      if (!RE2::FullMatch(value.text(), kOnlyAVariable)) continue;
      out.Warn(value, fmt::format("SkyPilot does not expand variables in {}, so the job gets this text as it is", map),
               fmt::format("leave the value empty, and launch with {} {}", flag, Relayed(name, 60)));
    }
  }
}

void CheckSecrets(const Workload& job, Findings& out) {
  const Field secrets = job.root["secrets"];
  if (secrets && !secrets.is_object() && !secrets.is_array()) {
    out.Error(secrets, "secrets must be a map or a list",
              "write each secret as NAME: null, and launch with --secret NAME");
  }
  for (const Field item : secrets.items()) {
    if (item.text().starts_with(kSecretReference)) continue;
    out.Error(item, R"(an item of a list of secrets must start with "secrets:")",
              "write secrets:NAME for a managed secret, or make secrets a map of NAME: null");
  }
  for (const auto [name, value] : secrets.members()) {
    if (!name.starts_with(kSecretReference)) continue;
    out.Error(value, "a reference to a managed secret cannot have a value",
              R"(remove the value, or the "secrets:" prefix)");
  }
  for (const Field item : job.root["managed_secrets"].items()) {
    if (item.is_string() ||
        (item.is_object() && item.size() <= 1 && (item.size() == 0 || item.cell().children().front().is_object())))
      continue;
    out.Error(item, "a managed secret must be a name, or one name with its options",
              "write NAME, or NAME: {mount_path: PATH}");
  }
}

void CheckDockerLogin(const Workload& job, Findings& out) {
  const Field envs = job.root["envs"];
  const Field secrets = job.root["secrets"];
  std::vector<std::string_view> missing;
  Field in_envs;
  Field in_secrets;
  for (const char* name : {"SKYPILOT_DOCKER_USERNAME", "SKYPILOT_DOCKER_PASSWORD", "SKYPILOT_DOCKER_SERVER"}) {
    if (envs.contains(name)) in_envs = envs[name];
    if (secrets.contains(name)) in_secrets = secrets[name];
    if (!envs.contains(name) && !secrets.contains(name)) missing.emplace_back(name);
  }
  if (!in_envs.nowhere() && !in_secrets.nowhere()) {
    if (!in_secrets && TaskOf(job).from_skypilot) return;
    out.Error(in_envs, "the Docker login is split between envs and secrets", "move all three variables to secrets");
  } else if (const Field& given = in_envs.nowhere() ? in_secrets : in_envs; !given.nowhere() && !missing.empty()) {
    out.Warn(
        given,
        fmt::format("the Docker login lacks {}, so the launch fails unless a flag gives that", ListOf(missing, "and")),
        "set all three variables together");
  }
}

void CheckPlainCredentials(const Workload& job, Findings& out) {
  // By the time that SkyPilot sends a task, it has put the values of --env among those of the file.
  if (TaskOf(job).from_skypilot) return;
  for (const auto [name, value] : job.root["envs"].members()) {
    if (!HoldsCredential(name, value.text())) continue;
    const std::string shown = Relayed(name, 60);
    out.Warn(value,
             fmt::format("{} seems to hold a credential, which anyone who can read the task can see", Quote(name)),
             name == "SKYPILOT_DOCKER_PASSWORD"
                 ? fmt::format(
                       "move all three Docker variables to secrets, leave this one empty, and launch with --secret {}",
                       shown)
                 : fmt::format("write secrets: {{{}: null}} instead, and launch with --secret {}", shown, shown));
  }
}

void CheckRunVariablesInSetup(const Workload& job, Findings& out) {
  // A use does not count in a comment, after a backslash, or with a fallback as in ${NAME:-0}.
  static const RE2 kUse(
      R"((?m)^(?:[^#\n]*[^#\\\n])?\$(?:SKYPILOT_(NODE_RANK|NODE_IPS|NUM_GPUS_PER_NODE)\b|\{SKYPILOT_(NODE_RANK|NODE_IPS|NUM_GPUS_PER_NODE)\}))");
  // Such a script may be writing another, which `run` starts.
  static const RE2 kWritesScript(R"(<<-?\s*['"\\]|'[^'\n]*\$\{?SKYPILOT_[^'\n]*'\s*>)");
  const Field setup = job.root["setup"];
  std::string bare;
  std::string braced;
  if (!RE2::PartialMatch(setup.text(), kUse, &bare, &braced) || RE2::PartialMatch(setup.text(), kWritesScript)) return;
  const std::string name = "SKYPILOT_" + bare + braced;
  if (job.root["envs"][name] || setup.text().find(name + "=") != std::string_view::npos) return;
  out.Warn(setup, fmt::format("SkyPilot sets {} only for run, so in setup it is empty", name),
           fmt::format("use SKYPILOT_SETUP_{}{}, or move these lines to run", bare, braced));
}

constexpr Rule kEnvRules[] = {
    {{.id = "skypilot/envs",
      .why = "SkyPilot exports each entry of `envs` in a shell, and refuses a name that a shell cannot hold.",
      .example = "envs:\n  LEARNING-RATE: '0.1'",
      .fix = "Use letters, digits and `_`."},
     {CheckEnvs}},
    {{.id = "skypilot/unexpanded",
      .severity = Severity::kWarning,
      .why = "SkyPilot never expands the values of `envs` and `secrets`, so the job gets the placeholder itself.",
      .example = "envs:\n  HF_TOKEN: $HF_TOKEN",
      .fix = "Leave the value empty, and launch with `--env NAME` or `--secret NAME`."},
     {CheckUnexpandedValues}},
    {{.id = "skypilot/secrets",
      .why = "`secrets` is a map of names, or a list of references to managed secrets.",
      .example = "secrets: [HF_TOKEN]",
      .fix = "Write `NAME: null` and launch with `--secret NAME`, or write `secrets:NAME`."},
     {CheckSecrets}},
    {{.id = "skypilot/docker-login",
      .why = "SkyPilot needs the user name, password and server of a registry together, all in `envs` or all in "
             "`secrets`.",
      .example = "envs: {SKYPILOT_DOCKER_USERNAME: ci, SKYPILOT_DOCKER_SERVER: registry.example.com}\n"
                 "secrets: {SKYPILOT_DOCKER_PASSWORD: null}",
      .fix = "Put all three in `secrets`."},
     {CheckDockerLogin}},
    {{.id = "skypilot/plain-credential",
      .severity = Severity::kWarning,
      .why = "A token written in `envs` ends up in version control, and SkyPilot shows `envs` in its dashboard and "
             "logs. The finding never holds the value.",
      .example = "envs:\n  DB_PASSWORD: correct-horse-battery",
      .fix = "Name it under `secrets` with no value, and launch with `--secret NAME`.",
      .about_secret = true},
     {CheckPlainCredentials}},
    {{.id = "skypilot/setup-variable",
      .severity = Severity::kWarning,
      .why =
          "SkyPilot sets a node's rank, the nodes' addresses and the count of GPUs under other names in `setup` than "
          "in `run`.",
      .example = "setup: ./fetch-data.sh --shard $SKYPILOT_NODE_RANK\nrun: ./train.sh",
      .fix = "In `setup`, use `SKYPILOT_SETUP_NODE_RANK`, `SKYPILOT_SETUP_NODE_IPS` and "
             "`SKYPILOT_SETUP_NUM_GPUS_PER_NODE`."},
     {CheckRunVariablesInSetup}},
};

}  // namespace

RuleTable EnvRules() { return kEnvRules; }

}  // namespace jobgate::skypilot
