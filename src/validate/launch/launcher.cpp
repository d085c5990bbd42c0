#include "validate/launch/launcher.h"

#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"

namespace jobgate::launch {
namespace {

// Names have no leading dashes, and hyphens for underscores: the launchers take most flags in both spellings.
struct Flag {
  std::string_view name;
  Setting Launcher::*setting;
};

struct Syntax {
  Program program;
  std::string_view name;
  std::span<const Flag> flags;
  Words switches;               // Flags that take no value.
  bool takes_prefixes = false;  // As Python's argparse does by default: --nnode for --nnodes.
};

constexpr Flag kTorchrunFlags[] = {{"nnodes", &Launcher::nodes},           {"nproc-per-node", &Launcher::processes},
                                   {"node-rank", &Launcher::rank},         {"master-addr", &Launcher::address},
                                   {"rdzv-endpoint", &Launcher::endpoint}, {"rdzv-backend", &Launcher::backend},
                                   {"standalone", &Launcher::standalone}};
constexpr std::string_view kTorchrunSwitches[] = {
    "standalone", "m", "module", "no-python", "run-path", "use-env", "virtual-local-rank"};

constexpr Flag kAccelerateFlags[] = {
    {"num-machines", &Launcher::nodes},    {"num-processes", &Launcher::total_processes},
    {"machine-rank", &Launcher::rank},     {"main-process-ip", &Launcher::address},
    {"rdzv-backend", &Launcher::backend},  {"deepspeed-hostfile", &Launcher::hosts},
    {"mpirun-hostfile", &Launcher::hosts}, {"cpu", &Launcher::on_cpu}};
constexpr std::string_view kAccelerateSwitches[] = {"q",
                                                    "quiet",
                                                    "cpu",
                                                    "multi-gpu",
                                                    "tpu",
                                                    "ipex",
                                                    "enable-cpu-affinity",
                                                    "use-deepspeed",
                                                    "use-fsdp",
                                                    "use-parallelism-config",
                                                    "use-megatron-lm",
                                                    "same-network",
                                                    "m",
                                                    "module",
                                                    "no-python",
                                                    "debug",
                                                    "downcast-bf16",
                                                    "dynamo-use-fullgraph",
                                                    "dynamo-use-dynamic",
                                                    "dynamo-use-regional-compilation"};

constexpr Flag kDeepSpeedFlags[] = {
    {"num-nodes", &Launcher::nodes}, {"num-gpus", &Launcher::processes},  {"num-accelerators", &Launcher::processes},
    {"node-rank", &Launcher::rank},  {"master-addr", &Launcher::address}, {"hostfile", &Launcher::hosts},
    {"H", &Launcher::hosts}};
constexpr std::string_view kDeepSpeedSwitches[] = {
    "module",   "no-python",        "no-local-rank",      "no-ssh", "no-ssh-check", "force-multi",
    "save-pid", "elastic-training", "bind-cores-to-rank", "q",      "quiet"};

constexpr Flag kMpirunFlags[] = {{"np", &Launcher::total_processes},
                                 {"n", &Launcher::total_processes},
                                 {"c", &Launcher::total_processes},
                                 {"N", &Launcher::processes},
                                 {"npernode", &Launcher::processes},
                                 {"ppn", &Launcher::processes},
                                 {"perhost", &Launcher::processes},
                                 {"H", &Launcher::hosts},
                                 {"host", &Launcher::hosts},
                                 {"hosts", &Launcher::hosts},
                                 {"hostfile", &Launcher::hosts},
                                 {"machinefile", &Launcher::hosts},
                                 {"default-hostfile", &Launcher::hosts},
                                 {"f", &Launcher::hosts}};
constexpr std::string_view kMpirunSwitches[] = {"allow-run-as-root",
                                                "oversubscribe",
                                                "nooversubscribe",
                                                "tag-output",
                                                "timestamp-output",
                                                "merge-stderr-to-stdout",
                                                "display-map",
                                                "display-allocation",
                                                "report-bindings",
                                                "use-hwthread-cpus",
                                                "nolocal",
                                                "pernode",
                                                "bynode",
                                                "byslot",
                                                "v",
                                                "verbose",
                                                "q",
                                                "quiet",
                                                "l",
                                                "genvall",
                                                "prepend-rank",
                                                "enable-recovery"};
constexpr std::string_view kMpirunOneValue[] = {"x",    "bind-to", "map-by",    "rank-by",         "wdir",
                                                "wd",   "prefix",  "path",      "output-filename", "timeout",
                                                "tune", "iface",   "bootstrap", "launcher"};
constexpr std::string_view kMpirunTwoValues[] = {"mca", "gmca", "prtemca", "pmixmca", "genv", "env"};

constexpr Syntax kTorchrun = {Program::kTorchrun, "torchrun", kTorchrunFlags, kTorchrunSwitches, true};
constexpr Syntax kAccelerate = {Program::kAccelerate, "accelerate", kAccelerateFlags, kAccelerateSwitches};
constexpr Syntax kDeepSpeed = {Program::kDeepSpeed, "deepspeed", kDeepSpeedFlags, kDeepSpeedSwitches, true};
constexpr Syntax kMpirun = {Program::kMpirun, "mpirun", kMpirunFlags, kMpirunSwitches};

// Removes `python -u -m` from the front. It returns false if Python runs no module.
bool SkipToModule(std::span<const Word>& words) {
  for (size_t at = 1; at + 1 < words.size() && words[at].text.starts_with('-'); ++at) {
    const std::string& option = words[at].text;
    if (option == "-c") return false;
    if (option == "-W" || option == "-X") ++at;
    if (option != "-m" && option != "-um") continue;
    words = words.subspan(at + 1);
    return true;
  }
  return false;
}

// Leaves the launcher's arguments in `words`.
const Syntax* TakeProgram(std::span<const Word>& words) {
  if (words.empty() || !words[0].literal) return nullptr;
  if (IsPython(ProgramName(words[0].text)) && !SkipToModule(words)) return nullptr;
  const std::string_view name = ProgramName(words[0].text);
  words = words.subspan(1);
  if (Contains({"torchrun", "torch.distributed.run", "torch.distributed.launch"}, name)) return &kTorchrun;
  if (Contains({"deepspeed", "deepspeed.launcher.runner"}, name)) return &kDeepSpeed;
  if (Contains({"mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.hydra", "orterun"}, name)) return &kMpirun;
  if (Contains({"accelerate-launch", "accelerate.commands.launch"}, name)) return &kAccelerate;
  if (name != "accelerate" || words.empty() || words[0].text != "launch") return nullptr;
  words = words.subspan(1);
  return &kAccelerate;
}

const Flag* FindFlag(const Syntax& syntax, std::string_view name) {
  constexpr size_t kShortestPrefix = 5;
  const Flag* by_prefix = nullptr;
  int matches = 0;
  for (const Flag& flag : syntax.flags) {
    if (flag.name == name) return &flag;
    if (!syntax.takes_prefixes || name.size() < kShortestPrefix || !flag.name.starts_with(name)) continue;
    by_prefix = &flag;
    ++matches;
  }
  return matches == 1 ? by_prefix : nullptr;
}

// Returns how many words after the flag are its values, or nothing if that cannot be told.
std::optional<size_t> CountFlagValues(const Syntax& syntax, std::string_view name, bool is_setting, const Word* next) {
  if (Contains(syntax.switches, name)) return 0;
  if (is_setting) return 1;
  const bool is_mpi = syntax.program == Program::kMpirun;
  if (is_mpi && Contains(kMpirunTwoValues, name)) return 2;
  if (is_mpi && Contains(kMpirunOneValue, name)) return 1;
  if (next == nullptr || next->text.starts_with('-') || next->text.ends_with(".py")) return 0;
  // Nearly every other flag of the Python launchers takes a value. Each MPI has many flags of both sorts.
  return is_mpi ? std::nullopt : std::optional<size_t>(1);
}

// Reads the flag at the front of `words`, and returns how many words that took: 0 if it cannot be read.
size_t ReadFlag(const Syntax& syntax, std::span<const Word> words, Launcher& launcher) {
  const Word& word = words[0];
  const size_t equals = word.text.find('=');
  const std::string_view written = std::string_view(word.text).substr(0, equals);
  if ((!word.literal && equals == std::string::npos) || written.find(' ') != std::string_view::npos) return 0;
  std::string name(written.substr(written.starts_with("--") ? 2 : 1));
  std::ranges::replace(name, '_', '-');
  const Flag* flag = FindFlag(syntax, name);

  Word value = {.item = word.item};
  std::optional<size_t> values = 0;
  if (equals != std::string::npos) {
    value = {word.text.substr(equals + 1), word.literal, word.item};
  } else {
    values = CountFlagValues(syntax, flag != nullptr ? flag->name : name, flag != nullptr,
                             words.size() > 1 ? &words[1] : nullptr);
    if (!values || *values >= words.size()) return 0;
    if (*values > 0) value = words[1];
  }
  if (flag != nullptr) launcher.*flag->setting = {std::string(written), std::move(value)};
  return 1 + *values;
}

}  // namespace

std::optional<int64_t> Setting::number() const {
  const std::optional<int32_t> parsed = ParseWholly<int32_t>(text());
  return parsed && *parsed >= 0 ? std::optional<int64_t>(*parsed) : std::nullopt;
}

std::optional<Launcher> ReadLauncher(std::span<const Word> words) {
  const Syntax* syntax = TakeProgram(words);
  if (syntax == nullptr || words.empty()) return std::nullopt;
  // A colon starts another program, with counts of its own.
  if (syntax == &kMpirun && std::ranges::find(words, ":", &Word::text) != words.end()) return std::nullopt;
  Launcher launcher{.program = syntax->program, .name = syntax->name, .item = words[0].item};
  while (!words.empty() && words[0].text.starts_with('-')) {
    const size_t taken = ReadFlag(*syntax, words, launcher);
    if (taken == 0) return launcher;
    words = words.subspan(taken);
  }
  // The rest is the script and its own arguments, unless a variable here holds more flags.
  launcher.complete = !words.empty() && !words[0].text.empty();
  return launcher;
}

std::string_view ProgramName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool IsPython(std::string_view program) {
  constexpr std::string_view kPython = "python";
  return program.starts_with(kPython) &&
         program.find_first_not_of("0123456789.", kPython.size()) == std::string_view::npos;
}

}  // namespace jobgate::launch
