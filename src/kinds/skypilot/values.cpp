#include "kinds/skypilot/values.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/masking.h"
#include "kube/devices.h"

namespace jobgate::skypilot {
namespace {

constexpr std::string_view kClouds[] = {
    "aws",        "azure",  "gcp",     "ibm",     "lambda",     "scp",        "oci",
    "kubernetes", "runpod", "vast",    "vsphere", "cudo",       "fluidstack", "paperspace",
    "do",         "nebius", "ssh",     "slurm",   "hyperbolic", "seeweb",     "primeintellect",
    "shadeform",  "yotta",  "mithril", "verda"};

bool RemoveSuffix(std::string_view& text, char suffix) {
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(1);
  return true;
}

// Takes a unit off the end, and returns how many gigabytes it stands for. SkyPilot's GB and Gi are the same.
double TakeSizeUnit(std::string_view& text) {
  if (text.size() < 2) return 1;
  const std::string unit = Lower(text.substr(text.size() - 2));
  const size_t rank = std::string_view("kmgtp").find(unit[0]);
  if (rank == std::string_view::npos || (unit[1] != 'b' && unit[1] != 'i')) return 1;
  text.remove_suffix(2);
  return std::pow(1024.0, static_cast<double>(rank) - 2);
}

bool IsDeviceMemory(std::string_view text) {
  static const RE2 kPattern(R"([0-9]+[GgMmTt][Bb]\+?)");
  return RE2::FullMatch(text, kPattern);
}

std::string_view ResourceOf(std::string_view type_or_maker) {
  static const RE2 kAmd(R"(amd.*|mi\d+.*|radeon.*)");
  const std::string name = Lower(type_or_maker);
  if (name.find("tpu") != std::string::npos || name == "google") return "google.com/tpu";
  if (name.starts_with("trainium") || name.starts_with("inferentia")) return "aws.amazon.com/neuron";
  if (name.starts_with("gaudi")) return "habana.ai/gaudi";
  return RE2::FullMatch(name, kAmd) ? "amd.com/gpu" : kNvidiaGpu;
}

// "tpu-v6e-8" is eight of google.com/tpu.
double DevicesInOne(std::string_view type) {
  static const RE2 kSlice(R"((?i)tpu-v\w+-(\d{1,9}))");
  int devices = 1;
  return RE2::FullMatch(type, kSlice, &devices) ? std::max(devices, 1) : 1;
}

Accelerator Malformed(std::string problem, std::string fix) {
  return {.problem = std::move(problem), .fix = std::move(fix)};
}

Accelerator SeveralInOneString(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view item : Split(text, ',')) {
    if (!Trim(item).empty()) items.emplace_back(Trim(item));
  }
  return Malformed("is several accelerators in one string",
                   fmt::format("write a list: [{}]", Relayed(Join(items, ", "), 120)));
}

}  // namespace

std::string ScalarText(const Field& value) {
  if (value.is_string()) return std::string(value.text());
  if (const auto truth = value.boolean()) return *truth ? "True" : "False";
  return value.is_number() ? value.Dump() : std::string();
}

std::optional<double> ParseNumber(std::string_view text) {
  static const RE2 kPattern(R"([-+]?(\d(_?\d)*(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)([eE][-+]?\d+)?)");
  std::string digits(Trim(text));
  if (!RE2::FullMatch(digits, kPattern)) return std::nullopt;
  std::erase(digits, '_');
  const double number = std::strtod(digits.c_str(), nullptr);
  return std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::optional<double> ParseCpus(std::string_view text) {
  RemoveSuffix(text, '+');
  return ParseNumber(text);
}

std::optional<Memory> ParseMemory(std::string_view text) {
  const bool per_cpu = !RemoveSuffix(text, '+') && RemoveSuffix(text, 'x');
  const double unit = TakeSizeUnit(text);
  const auto number = ParseNumber(text);
  if (!number) return std::nullopt;
  return Memory{.gigabytes = *number * unit, .per_cpu = per_cpu};
}

std::optional<double> ParseDiskGigabytes(std::string_view text) {
  const double unit = TakeSizeUnit(text);
  if (text.find_first_not_of("-0123456789") != std::string_view::npos) return std::nullopt;
  const auto number = ParseNumber(text);
  return number ? std::optional(*number * unit) : std::nullopt;
}

Accelerator ParseAccelerator(std::string_view text) {
  if (text.find(',') != std::string_view::npos) return SeveralInOneString(text);
  std::vector<std::string_view> parts = Split(text, ':');
  if (parts.empty() || Trim(parts[0]).empty()) {
    return Malformed("has no name", "write NAME or NAME:COUNT, such as A100:8");
  }
  const bool has_maker = parts.size() > 1 && IsDeviceMemory(parts[1]);
  const bool by_memory = has_maker || IsDeviceMemory(parts[0]);
  const size_t count_at = has_maker ? 2 : 1;
  if (parts.size() > count_at + 1) return Malformed("has too many colons", "write NAME:COUNT, such as A100:8");

  Accelerator result{.type = by_memory ? "" : std::string(parts[0]), .resource = ResourceOf(parts[0])};
  if (parts.size() > count_at) {
    const auto count = ParseNumber(parts[count_at]);
    const bool whole = parts[count_at].find_first_of(".eE") == std::string_view::npos;
    if (!count || *count <= 0 || (by_memory && !whole)) {
      const bool swapped = ParseNumber(parts[0]) && !count;
      return Malformed(
          fmt::format("has the count {}, which is not a {}number above 0", Quote(parts[count_at]),
                      by_memory ? "whole " : ""),
          swapped ? "put the name first, as in A100:8" : "write a count such as 1 or 8, or leave the count out");
    }
    result.count = *count;
  }
  result.count *= DevicesInOne(result.type);
  return result;
}

std::vector<AcceleratorItem> ListAccelerators(const Field& field) {
  std::vector<AcceleratorItem> items;
  if (field.is_string()) items.push_back({std::string(field.text()), field});
  for (const Field item : field.items()) {
    if (item.is_string()) items.push_back({std::string(item.text()), item});
  }
  if (!field.is_object()) return items;
  // This avoids members(), which skips the null values that make up a set.
  for (const Cell& value : field.cell().children()) {
    const std::string_view key = value.key();
    const Field count = field[key];
    items.push_back({std::string(key) + (value.is_null() ? "" : ":" + ScalarText(count)), count});
  }
  return items;
}

Words KnownClouds() { return kClouds; }

std::string_view CanonicalCloud(std::string_view name) {
  const auto* known = std::ranges::find(kClouds, Lower(name));
  return known == std::end(kClouds) ? name : *known;
}

Infra ParseInfra(std::string_view text) {
  const std::vector<std::string_view> parts = Split(text, '/');
  if (text.empty()) return {.malformed = true};
  Infra infra{.cloud = Lower(parts[0]) == "k8s" ? "kubernetes" : CanonicalCloud(parts[0])};
  const bool is_context = infra.cloud == "kubernetes";
  if (parts.size() > 1) infra.region = is_context ? text.substr(parts[0].size() + 1) : parts[1];
  // SkyPilot drops slashes after a context's name.
  const std::string_view kept =
      is_context && !infra.region.empty() ? text.substr(0, text.find_last_not_of('/') + 1) : text;
  infra.malformed = (!is_context && parts.size() > 3) ||
                    std::ranges::any_of(Split(kept, '/'), [](std::string_view part) { return Trim(part).empty(); });
  if (infra.cloud == "*") infra.cloud = {};
  if (infra.region == "*") infra.region = {};
  return infra;
}

std::string_view UriScheme(std::string_view text) {
  const size_t end = text.find("://");
  return end == std::string_view::npos || text.find('/') < end ? std::string_view() : text.substr(0, end);
}

}  // namespace jobgate::skypilot
