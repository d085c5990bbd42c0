#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/yaml/reader.h"
#include "lint/result.h"

// Piped output of Helm and Kustomize says which file each object came from.
namespace jobgate {

// From Kustomize's origin annotation on `object`, or else Helm's `# Source:` comment above its document.
std::optional<RenderedFrom> FindRenderedFrom(const Document& document, const Field& object);

// Moves each result that has a `rendered_from` to that file, and its findings to their lines there. Helm and Kustomize
// give paths from the chart or the kustomization, which is `folder` or, if that is empty, looked for below the current
// folder. If the file is not found, its path stays as given, and lines count from the start of the rendered document.
void MoveToSourceFiles(const std::string& folder, std::vector<Result>& results);

}  // namespace jobgate
