#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "document/field.h"

// The small languages inside a task's strings, read as SkyPilot reads them.
namespace jobgate::skypilot {

// A string as it is, a number or a boolean as Python prints it; else empty.
std::string ScalarText(const Field& value);

// A finite number, in any form that Python's float() takes.
std::optional<double> ParseNumber(std::string_view text);

// "4", "0.5", "8+".
std::optional<double> ParseCpus(std::string_view text);

struct Memory {
  double gigabytes = 0;
  bool per_cpu = false;  // "4x".
};
// "64", "64GB", "48Gi+".
std::optional<Memory> ParseMemory(std::string_view text);
// "256", "1TB": whole numbers only. The result may still be a fraction of a gigabyte.
std::optional<double> ParseDiskGigabytes(std::string_view text);

struct Accelerator {
  std::string type;           // Empty if it is chosen by its memory, as in "80GB+".
  std::string_view resource;  // What a policy's limits call it.
  double count = 1;           // On each node.
  std::string problem;        // If it is malformed. Reads on from the text: `has the count "x"`.
  std::string fix;
};
// "A100", "A100:8", "80GB+:2" or "NVIDIA:80GB".
Accelerator ParseAccelerator(std::string_view text);

struct AcceleratorItem {
  std::string text;
  Field field;
};
// The items of an `accelerators` field in any of its forms: string, list, map or set.
std::vector<AcceleratorItem> ListAccelerators(const Field& field);

// In lower case.
Words KnownClouds();

// Where a task runs. The views are into what it was read from, or static.
struct Infra {
  std::string_view cloud;  // From KnownClouds(), or as written if it is none of them. Empty for any.
  std::string_view region;
  bool malformed = false;  // An empty part, or too many.

  bool may_be_kubernetes() const { return cloud.empty() || cloud == "kubernetes" || cloud == "ssh"; }
};
Infra ParseInfra(std::string_view text);
// For the `cloud` field.
std::string_view CanonicalCloud(std::string_view name);

// What precedes "://"; empty for a local path.
std::string_view UriScheme(std::string_view text);

}  // namespace jobgate::skypilot
