#include "lint/input/inputs.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "lint/input/objects.h"
#include "policy/policy.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kKustomizationNames[] = {"kustomization.yaml", "kustomization.yml", "Kustomization"};

std::vector<std::string> PathGlobs(const std::vector<std::string>& globs) {
  std::vector<std::string> all;
  for (std::string glob : globs) {
    while (glob.size() > 1 && glob.ends_with('/')) glob.pop_back();
    if (glob.starts_with("./")) glob.erase(0, 2);
    // `*` crosses slashes, so these cover the path and all below it, from the start or from any folder on.
    for (const char* shape : {"{}", "{}/*", "*/{}", "*/{}/*"}) all.push_back(fmt::format(fmt::runtime(shape), glob));
  }
  return all;
}

bool HasTemplateEnding(const std::string& name) {
  static const RE2 kEnding(
      R"(\.ya?ml[-._](template|tmpl|tpl|templ|gotmpl|tftpl|j2|jinja2?|envsubst|in|erb|mustache)$)");
  return RE2::PartialMatch(name, kEnding);
}

class Walker {
 public:
  explicit Walker(const InputFilter& filter)
      : excludes_(PathGlobs(filter.excludes)), includes_(PathGlobs(filter.includes)), root_(filter.root) {}

  void AddNamed(const std::string& path) {
    struct stat info {};
    if (path != "-" && Excluded(path)) return;
    if (path != "-" && stat(path.c_str(), &info) == 0 && (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))) {
      return Add(path, info, true);
    }
    try {
      found_.files.push_back({.path = path, .named = true, .piped = true, .bytes = ReadFile(path)});
    } catch (const Failure& failure) {
      found_.troubles.emplace_back(failure.what());
    }
  }

  Inputs Take() { return std::move(found_); }

 private:
  bool Excluded(const std::string& path) const { return Matches(excludes_, path); }

  bool Matches(const std::vector<std::string>& globs, const std::string& path) const {
    if (MatchesAnyGlob(globs, path)) return true;
    const std::optional<std::string> within = globs.empty() || root_.empty() ? std::nullopt : PathWithin(root_, path);
    return within && MatchesAnyGlob(globs, *within);
  }

  void Add(const std::string& path, const struct stat& info, bool named) {
    const auto [entry, is_new] = seen_.emplace(std::pair(info.st_dev, info.st_ino), found_.files.size());
    if (S_ISDIR(info.st_mode)) {
      if (is_new) Walk(path);
      return;
    }
    if (is_new) found_.files.push_back({.path = path});
    if (named) found_.files[entry->second].named = true;
  }

  void Walk(const std::string& folder) {
    std::error_code error;
    std::vector<std::string> names;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) found_.troubles.push_back(fmt::format("cannot list {}: {}", Printable(folder), error.message()));
    std::ranges::sort(names);
    for (const std::string& name : names) {
      const std::string path = folder == "." ? name : (fs::path(folder) / name).string();
      struct stat info {};
      if (Contains({".git", "node_modules"}, name) || Excluded(path) || stat(path.c_str(), &info) != 0) continue;
      const std::string lower = Lower(name);
      const bool manifest = lower.ends_with(".yaml") || lower.ends_with(".yml") || lower.ends_with(".json");
      if (S_ISDIR(info.st_mode) || (S_ISREG(info.st_mode) && (manifest || Matches(includes_, path)))) {
        Add(path, info, false);
      } else if (lower.find(".y") != std::string::npos && HasTemplateEnding(lower)) {
        found_.left_out.unread_templates.Add(path);
        found_.left_out.unread_endings.insert(name.substr(lower.rfind(".y")));
      }
    }
  }

  std::vector<std::string> excludes_;
  std::vector<std::string> includes_;
  std::string root_;
  std::map<std::pair<dev_t, ino_t>, size_t> seen_;  // For a file, its place in found_.
  Inputs found_;
};

// The chart that has this file among its templates; empty if there is none.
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

// The whole paths of the patches that a folder's kustomization lists.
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

std::string Input::Read() const {
  std::string text = DecodeText(bytes ? *bytes : ReadFile(path));
  if (piped && Trim(text).empty()) {
    throw Failure(fmt::format("{} is empty, so nothing was checked; the command that writes it may have failed",
                              path == "-" ? "standard input" : Printable(path)));
  }
  return text;
}

Inputs FindInputs(const std::vector<std::string>& paths, const InputFilter& filter) {
  Walker walker(filter);
  for (const std::string& path : paths) walker.AddNamed(path);
  return walker.Take();
}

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

Json ReadFirstDocument(const std::string& path) {
  try {
    const std::string text = DecodeText(ReadFile(path));
    std::vector<SourceDocument> documents = ReadDocuments(text);
    return documents.empty() ? Json() : documents[0].value->ToJson();
  } catch (const Failure&) {
    return nullptr;
  }
}

}  // namespace jobgate
