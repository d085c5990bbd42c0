#include "base/failure.h"
#include "kinds/skypilot/skypilot.h"
#include "kinds/skypilot/values.h"

namespace jobgate::skypilot {

std::vector<std::string> ParseCandidates(std::string_view list) {
  constexpr double kSmallestModelNumber = 1000;  // "4090" is a name.
  std::vector<std::string> candidates;
  std::vector<std::string> faults;
  size_t position = 0;
  for (const std::string_view part : Split(list, ',')) {
    const std::string_view item = Trim(part);
    const Accelerator accelerator = ParseAccelerator(item);
    ++position;
    if (!accelerator.problem.empty()) {
      faults.push_back(fmt::format("item {}, {}, {}; {}", position, Quote(item), accelerator.problem, accelerator.fix));
    } else if (ParseNumber(accelerator.type).value_or(kSmallestModelNumber) < kSmallestModelNumber) {
      faults.push_back(fmt::format("item {}, {}, is a count with no name; write NAME:COUNT", position, Quote(item)));
    } else if (item.find_first_of(" \t;") != std::string_view::npos) {
      faults.push_back(
          fmt::format("item {}, {}, is not one word; separate candidates with commas", position, Quote(item)));
    } else if (std::ranges::find(candidates, item) == candidates.end()) {
      candidates.emplace_back(item);
    }
  }
  if (!faults.empty()) throw Failure("--gpus: " + Join(faults, "\n--gpus: "));
  return candidates;
}

Json WithCandidate(Json task, const std::string& candidate) {
  Json& resources = task["resources"];
  if (resources.is_null()) resources = Json::object();
  if (!resources.is_object()) return task;
  for (const char* list : {"any_of", "ordered"}) {
    if (!resources.contains(list) || !resources[list].is_array()) continue;
    for (Json& entry : resources[list]) {
      if (!entry.is_object()) continue;
      entry.erase("accelerators");
      entry.erase("gpus");
    }
  }
  resources[resources.contains("gpus") ? "gpus" : "accelerators"] = candidate;
  return task;
}

}  // namespace jobgate::skypilot
