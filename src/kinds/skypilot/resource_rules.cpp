#include <re2/re2.h>

#include <cmath>

#include "base/numbers.h"
#include "kinds/skypilot/rules.h"

namespace jobgate::skypilot {
namespace {

bool CheckAcceleratorForm(const Field& field, bool in_entry, Findings& out) {
  const auto refuse = [&](const Field& at, std::string message, std::string fix) {
    out.Error(at, std::move(message), std::move(fix));
    return false;
  };
  if (!field.is_string() && !field.is_object() && !field.is_array()) {
    return refuse(field, fmt::format("{} names no accelerator", Show(field)), "write NAME:COUNT, such as A100:8");
  }
  if (!field.is_string() && field.size() == 0) {
    return refuse(field, "no accelerator is listed, and SkyPilot fails to load such a task",
                  "name one, or remove the line");
  }
  if (in_entry && (field.is_array() || field.size() > 1)) {
    return refuse(field, "an entry of any_of or ordered takes one accelerator, not several",
                  "give each accelerator an entry of its own");
  }
  for (const Field item : field.items()) {
    if (item.is_string()) continue;
    return refuse(item, fmt::format("an item of a list of accelerators must be a string, not {}", Show(item)),
                  "write NAME:COUNT with no space after the colon, such as A100:8");
  }
  if (!field.is_object()) return true;
  for (const Cell& count : field.cell().children()) {
    const std::string_view type = count.key();
    if (count.is_number() || (count.is_null() && !in_entry)) continue;
    return refuse(field[type], fmt::format("the count of {} must be a number, not {}", Quote(type), Show(field[type])),
                  "write NAME: COUNT without quotes, such as A100: 8");
  }
  return true;
}

void CheckAccelerators(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  for (const Field& block : task.blocks) {
    if (block.contains("accelerators") && block.contains("gpus")) {
      out.Error(block["gpus"], "gpus is another name for accelerators, and both are set", "keep one of them");
    }
  }
  const Cell* const outer = &AcceleratorsOf(task.blocks.front()).cell();
  for (const Field& field : task.AcceleratorsInUse()) {
    if (!CheckAcceleratorForm(field, &field.cell() != outer, out)) continue;
    for (const AcceleratorItem& item : ListAccelerators(field)) {
      Accelerator accelerator = ParseAccelerator(item.text);
      if (accelerator.problem.empty()) continue;
      out.Error(item.field, fmt::format("{} {}", Quote(item.text), accelerator.problem), std::move(accelerator.fix));
    }
  }
}

// SkyPilot takes any name, since a Kubernetes cluster may label its GPUs as it likes.
void CheckCountInName(const Workload& job, Findings& out) {
  static const RE2 kCountLast(R"((?i)\s*([a-z]+-?\d+[a-z]?(?:-\w+)*?)(?:\s*[x*]\s*|\s+|[=/])(\d{1,2})\s*)");
  static const RE2 kCountFirst(R"((?i)\s*(\d{1,2})\s*[x* ]\s*([a-z]+-?\d+[\w-]*)\s*)");
  for (const Field& field : TaskOf(job).AcceleratorsInUse()) {
    for (const AcceleratorItem& item : ListAccelerators(field)) {
      const Accelerator accelerator = ParseAccelerator(item.text);
      std::string name;
      std::string count;
      if (Lower(accelerator.type).starts_with("tpu") || accelerator.count != 1) continue;
      if (!RE2::FullMatch(accelerator.type, kCountLast, &name, &count) &&
          !RE2::FullMatch(accelerator.type, kCountFirst, &count, &name))
        continue;
      out.Warn(
          item.field,
          fmt::format("{} is read as one accelerator of that name, which no cloud offers", Quote(accelerator.type)),
          fmt::format("write {}:{}", Shorten(name, 60), count));
    }
  }
}

void CheckCpus(const Workload& job, Findings& out) {
  for (const Field& field : TaskOf(job).InUse("cpus")) {
    const std::string text = ScalarText(field);
    if (ParseCpus(text).value_or(0) > 0) continue;
    const double millis = text.ends_with('m') ? ParseNumber(text.substr(0, text.size() - 1)).value_or(0) : 0;
    out.Error(field, fmt::format(R"(cpus must be a number above 0, with "+" for "at least", not {})", Show(field)),
              millis > 0 ? fmt::format("write {}", millis / 1000) : "write a number such as 4 or 4+");
  }
}

// Returns a fix that respells "64G" or "64GiB" as "64GB", or else `otherwise`.
std::string FixSize(const std::string& text, std::string_view otherwise) {
  static const RE2 kNearMiss(R"((?i)(\d{1,12}(?:\.\d{1,6})?) *([kmgtp])(?:ib)?(\+?))");
  std::string number;
  char unit = 0;
  std::string plus;
  if (!RE2::FullMatch(text, kNearMiss, &number, &unit, &plus)) return std::string(otherwise);
  return fmt::format("write {}{}B{}", number, static_cast<char>(std::toupper(unit)), plus);
}

void CheckMemory(const Workload& job, Findings& out) {
  for (const Alternative& alternative : TaskOf(job).first_alternatives()) {
    const Field field = alternative["memory"];
    if (!field) continue;
    const std::string text = ScalarText(field);
    const auto memory = ParseMemory(text);
    // To Slurm, 0 means all of the node's memory.
    if (memory && (memory->gigabytes > 0 || (memory->gigabytes == 0 && alternative.infra.cloud == "slurm"))) continue;
    out.Error(field,
              fmt::format("memory must be gigabytes above 0, or have a unit such as GB or Gi, not {}", Show(field)),
              FixSize(text, "write a size such as 64, 64+ or 64GB"));
  }
}

void CheckLocalDisk(const Field& field, Findings& out) {
  static const RE2 kForm(R"((?i)\s*(?:nvme|ssd|(?:(?:nvme|ssd):)?([^:+]+)\+*)\s*)");
  std::string size;
  if (!field.is_string()) return;
  if (RE2::FullMatch(field.text(), kForm, &size) && (size.empty() || ParseNumber(size).value_or(0) > 0)) return;
  out.Error(field, fmt::format("local_disk must be nvme or ssd, a size in gigabytes, or both, not {}", Show(field)),
            "write it like nvme:1000+");
}

void CheckDisks(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  for (const Field& field : task.InUse("disk_size")) {
    const std::string text = ScalarText(field);
    const double size = ParseDiskGigabytes(text).value_or(0);
    if (size > 0 && size == std::floor(size)) continue;
    constexpr std::string_view kFix = "write a size such as 256 or 1TB";
    out.Error(field, fmt::format("disk_size must be a whole number of gigabytes above 0, not {}", Show(field)),
              text.find_first_of(".+") == std::string::npos ? FixSize(text, kFix) : std::string(kFix));
  }
  for (const Field& field : task.InUse("ephemeral_storage")) {
    const bool readable = field.integer() || ParseDiskGigabytes(ScalarText(field)).has_value();
    out.Add(readable ? Severity::kWarning : Severity::kError, field.origin(),
            readable ? "SkyPilot ignores ephemeral_storage" : fmt::format("{} is not a size", Show(field)),
            "remove it, and set disk_size");
  }
  for (const Field& field : task.InUse("local_disk")) CheckLocalDisk(field, out);
}

bool IsPortOrRange(std::string_view text) {
  static const RE2 kForm(R"(0*(\d{1,5})(?:-0*(\d{1,5}))?)");
  constexpr int kHighestPort = 65535;
  int low = 0;
  std::string high_text;
  if (!RE2::FullMatch(text, kForm, &low, &high_text)) return false;
  const int high = ParseWholly<int>(high_text).value_or(low);
  return low >= 1 && low <= high && high <= kHighestPort;
}

void CheckPortItem(const Field& item, Findings& out) {
  constexpr const char* kFix = "write a port from 1 to 65535, or LOW-HIGH with the lower one first";
  if (!item.is_string() && !item.is_number()) {
    out.Error(item, fmt::format("{} is not a port", Show(item)), kFix);
    return;
  }
  const std::string text = ScalarText(item);
  for (const std::string_view part : Split(text, ',')) {
    if (Trim(part).empty() || IsPortOrRange(Trim(part))) continue;
    out.Error(item, fmt::format("{} is neither a port nor a rising range of ports", Quote(Trim(part))), kFix);
    return;
  }
}

void CheckPorts(const Workload& job, Findings& out) {
  for (const Field& field : TaskOf(job).InUse("ports")) {
    if (!field.is_array()) CheckPortItem(field, out);
    for (const Field item : field.items()) CheckPortItem(item, out);
  }
}

void CheckAutostop(const Workload& job, Findings& out) {
  static const RE2 kTime("(?i)[0-9]+[mhdw]?");
  static constexpr std::string_view kWaitFor[] = {"jobs_and_ssh", "jobs", "none"};
  const Task& task = TaskOf(job);
  for (const Field& field : task.InUse("autostop")) {
    CheckChoice(task, field["wait_for"], field["wait_for"].text(), kWaitFor, out);
    if (field.is_object() || field.boolean().has_value() || field.integer()) continue;
    if (RE2::FullMatch(field.text(), kTime)) continue;
    out.Error(field, fmt::format("autostop must be whole minutes, hours, days or weeks, not {}", Show(field)),
              "write a time such as 30, 90m or 2h");
  }
}

void CheckExitCode(const Field& code, Findings& out) {
  constexpr int64_t kHighestCode = 255;
  if (const int64_t number = code.integer().value_or(-1); number >= 0 && number <= kHighestCode) return;
  out.Error(code, fmt::format("{} is not an exit code", Show(code)), "write a number from 0 to 255");
}

void CheckOptions(const Workload& job, Findings& out) {
  static constexpr std::string_view kDiskTiers[] = {"low", "medium", "high", "ultra", "best"};
  static constexpr std::string_view kNetworkTiers[] = {"standard", "best"};
  const Task& task = TaskOf(job);
  for (const Field& field : task.InUse("disk_tier")) CheckChoice(task, field, field.text(), kDiskTiers, out);
  for (const Field& field : task.InUse("network_tier")) CheckChoice(task, field, field.text(), kNetworkTiers, out);
  for (const Field& field : task.InUse("max_hourly_cost")) {
    if (ParseNumber(ScalarText(field)).value_or(1) > 0) continue;
    out.Error(field, fmt::format("max_hourly_cost must be above 0, not {}", Show(field)), "raise it, or remove it");
  }
  for (const Field& field : task.InUse("job_recovery")) {
    const Field codes = field["recover_on_exit_codes"];
    if (codes && !codes.is_array()) CheckExitCode(codes, out);
    for (const Field code : codes.items()) CheckExitCode(code, out);
  }
}

constexpr Rule kResourceRules[] = {
    {{.id = "skypilot/accelerators",
      .why = "SkyPilot reads each accelerator as NAME or NAME:COUNT, with a count above 0, and refuses anything else.",
      .example = "resources:\n  accelerators: A100:8,T4",
      .fix = "Write several as a list, in order of preference: `[A100:8, T4]`."},
     {CheckAccelerators}},
    {{.id = "skypilot/accelerator-count",
      .severity = Severity::kWarning,
      .why = "Only a colon sets the count apart. SkyPilot reads `H100x8` as a name, and finds nowhere to run it.",
      .example = "resources:\n  accelerators: H100x8",
      .fix = "Write NAME:COUNT, such as `H100:8`."},
     {CheckCountInName}},
    {{.id = "skypilot/cpus",
      .why = "SkyPilot counts whole or fractional CPUs, and does not read Kubernetes' millicores.",
      .example = "resources:\n  cpus: 500m",
      .fix = "Write a number, with `+` after it for \"at least\"."},
     {CheckCpus}},
    {{.id = "skypilot/memory",
      .why = "SkyPilot reads memory as gigabytes, or with a two-letter unit, and refuses `G` and `GiB`.",
      .example = "resources:\n  memory: 32G",
      .fix = "Write `32`, `32GB` or `32Gi`, with `+` after it for \"at least\"."},
     {CheckMemory}},
    {{.id = "skypilot/disk",
      .why = "SkyPilot refuses a disk size that is not a whole number of gigabytes above 0.",
      .example = "resources:\n  disk_size: 100+",
      .fix = "Write a size such as `256` or `1TB`."},
     {CheckDisks}},
    {{.id = "skypilot/ports",
      .why = "SkyPilot opens ports from 1 to 65535, one by one or in rising ranges.",
      .example = "resources:\n  ports: 8090-8080",
      .fix = "Write a port, or `LOW-HIGH`."},
     {CheckPorts}},
    {{.id = "skypilot/autostop",
      .why = "SkyPilot reads `autostop` as true or false, as whole minutes, hours, days or weeks, or as a map.",
      .example = "resources:\n  autostop: 1h30m",
      .fix = "Write one number and one unit, such as `90m`."},
     {CheckAutostop}},
    {{.id = "skypilot/option",
      .why = "SkyPilot refuses a tier that it does not have, a cost cap of 0 and an exit code past 255.",
      .example = "resources:\n  disk_tier: fast",
      .fix = "Use one of the values that the finding lists."},
     {CheckOptions}},
};

}  // namespace

RuleTable ResourceRules() { return kResourceRules; }

}  // namespace jobgate::skypilot
