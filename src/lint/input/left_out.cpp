// Finds a folder's files that kubectl would never be given as they are: Helm's templates and Kustomize's patches.
#include <algorithm>
#include <filesystem>
#include <set>

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "lint/input/inputs.h"
#include "lint/input/objects.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKustomizationNames[] = {"kustomization.yaml", "kustomization.yml", "Kustomization"};

// Returns the chart that has this file among its templates. It is empty if there is none.
std::string ChartOf(const std::string& file) {
  if (file.find("templates/") == std::string::npos) return {};
  std::error_code ignored;
  for (fs::path folder = fs::path(file).parent_path(); folder.has_relative_path(); folder = folder.parent_path()) {
    if (folder.filename() != "templates" || !fs::exists(folder.parent_path() / "Chart.yaml", ignored)) continue;
    return folder.has_parent_path() ? folder.parent_path().string() : ".";
  }
  return {};
}

bool MentionsJob(const Catalog& catalog, const Input& file) {
  try {
    const std::string text = file.Read();
    return MentionsKnownKind(catalog, text) || MayHoldSelectedWorkload(catalog, text);
  } catch (const Failure&) {
    return false;  // Reported when the file is linted.
  }
}

// What parses as it is can be judged. A chart's file that does not may well parse once it is rendered.
bool NeedsRendering(const Input& file) {
  try {
    const std::string text = file.Read();
    const auto is_broken = [](const SourceDocument& document) { return document.error.has_value(); };
    return text.find("{{") != std::string::npos && std::ranges::any_of(ReadDocuments(text), is_broken);
  } catch (const Failure&) {
    return false;  // Reported when the file is linted.
  }
}

// Adds the whole paths of the patches that a folder's kustomization lists.
void AddPatchesOf(const fs::path& folder, std::set<std::string>& patches) {
  std::error_code ignored;
  for (const std::string_view name : kKustomizationNames) {
    if (!fs::is_regular_file(folder / name, ignored)) continue;
    const Json kustomization = ReadFirstDocument(folder / name);
    const Tree tree(kustomization);
    for (const char* list : {"patches", "patchesStrategicMerge"}) {
      for (const Field patch : tree.root()[list].items()) {
        patches.insert(WholePath(folder / (patch.is_string() ? patch : patch["path"]).text()));
      }
    }
  }
}

// A kustomization is usually beside its patches or above them. pre-commit names only the files that changed.
std::set<std::string> FindPatches(const std::vector<Input>& files) {
  constexpr int kMostLevelsAbove = 2;
  std::set<fs::path> folders;
  for (const Input& file : files) {
    fs::path folder = fs::path(file.path).parent_path();
    for (int level = 0; !file.named && level <= kMostLevelsAbove; ++level, folder = folder.parent_path()) {
      folders.insert(folder);
    }
  }
  std::set<std::string> patches;
  for (const fs::path& folder : folders) AddPatchesOf(folder, patches);
  return patches;
}

}  // namespace

void LeaveOutTemplatesAndPatches(const Catalog& catalog, Inputs& inputs) {
  const std::set<std::string> patches = FindPatches(inputs.files);
  LeftOut& left_out = inputs.left_out;
  std::erase_if(inputs.files, [&](const Input& file) {
    if (file.named || file.piped) return false;
    if (const std::string chart = ChartOf(file.path); !chart.empty() && NeedsRendering(file)) {
      if (left_out.first_chart.empty() && MentionsJob(catalog, file)) left_out.first_chart = chart;
      left_out.chart_templates.Add(file.path);
      return true;
    }
    if (patches.empty() || !patches.contains(WholePath(file.path)) || !MentionsJob(catalog, file)) return false;
    left_out.patches.Add(file.path);
    return true;
  });
}

bool IsKustomization(std::string_view file_name) { return Contains(kKustomizationNames, file_name); }

}  // namespace jobgate
