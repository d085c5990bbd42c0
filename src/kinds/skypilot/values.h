#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "document/field.h"

// The small languages inside a task's strings, read as SkyPilot reads them.
namespace jobgate::skypilot {

// Returns a string as it is, and a number or a boolean as Python prints it. Any other value gives an empty text.
std::string ScalarText(const Field& value);

// Reads a finite number, in any form that Python's float() takes.
std::optional<double> ParseNumber(std::string_view text);

// Reads a count such as "4", "0.5" or "8+".
std::optional<double> ParseCpus(std::string_view text);

struct Memory {
  double gigabytes = 0;
  bool per_cpu = false;  // It is written as in "4x".
};
// Reads a size such as "64", "64GB" or "48Gi+".
std::optional<Memory> ParseMemory(std::string_view text);
// Reads a whole number such as "256" or "1TB". The result may still be a fraction of a gigabyte.
std::optional<double> ParseDiskGigabytes(std::string_view text);

struct Accelerator {
  std::string type;           // It is empty if the device is chosen by its memory, as in "80GB+".
  std::string_view resource;  // A policy's limits call it by this name.
  double count = 1;           // Each node has this many.
  std::string problem;        // If the text is malformed, this follows it in a message: `has the count "x"`.
  std::string fix;
};
// Reads a text such as "A100", "A100:8", "80GB+:2" or "NVIDIA:80GB".
Accelerator ParseAccelerator(std::string_view text);

struct AcceleratorItem {
  std::string text;
  Field field;
};
// Returns the items of an `accelerators` field in any of its forms: string, list, map or set.
std::vector<AcceleratorItem> ListAccelerators(const Field& field);

// Returns the names in lower case.
Words KnownClouds();

// Where a task runs. The views are into what it was read from, or static.
struct Infra {
  std::string_view cloud;  // It is one of KnownClouds(), or else as written. It is empty for any cloud.
  std::string_view region;
  bool malformed = false;  // It has an empty part, or too many parts.

  bool may_be_kubernetes() const { return cloud.empty() || cloud == "kubernetes" || cloud == "ssh"; }
};
Infra ParseInfra(std::string_view text);
// Returns the cloud as KnownClouds() spells it, or `name` if it is not known.
std::string_view CanonicalCloud(std::string_view name);

// Returns what precedes "://", which is empty for a local path.
std::string_view UriScheme(std::string_view text);

}  // namespace jobgate::skypilot
