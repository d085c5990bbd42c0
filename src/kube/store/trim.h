#pragma once

#include <initializer_list>
#include <string_view>

#include "base/json.h"

// Ways to cut an object down to what jobgate reads.
namespace jobgate {

// Drops what the API server and kubectl keep for themselves, which is often most of an object.
Json WithoutBookkeeping(Json object);

// A field at the top of a job of which only a summary was kept. No verdict may rest on such a job.
inline constexpr std::string_view kSummaryField = "jobgate.dev/summary";

// The object's apiVersion, kind, name and namespace, and the fields at `paths`. A path is keys joined by dots, such as
// "spec.containers.name", and passes through lists.
Json KeepFields(Json object, std::initializer_list<std::string_view> paths);

}  // namespace jobgate
