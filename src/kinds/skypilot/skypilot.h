#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "job/kind/file_format.h"
#include "job/kind/kind.h"

namespace jobgate {

// A SkyPilot task. It is no Kubernetes object: it has no apiVersion, and `SkyTask` is our name for it.
const Kind& SkyTaskKind();

namespace skypilot {

// Returns the credentials of a task or a request, with all that lies under a key such as `secrets`, `password` or
// `HF_TOKEN`. SkyPilot fills those into paths before it sends a task.
KnownCredentials CredentialsOf(const Cell& request);

// Reads files that hold one task, or a pipeline or a job group: a header and the tasks that follow it.
const FileFormat& TaskFiles();

// Returns the items of a list such as "A100:8,T4", each once. Throws a Failure that names every malformed one.
std::vector<std::string> ParseCandidates(std::string_view list);

// Returns `task` as `sky launch --gpus CANDIDATE` would run it.
Json WithCandidate(Json task, const std::string& candidate);

}  // namespace skypilot
}  // namespace jobgate
