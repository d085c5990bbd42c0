#include "lint/linted_text.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "lint/input/inputs.h"
#include "lint/outline.h"

namespace jobgate {
namespace {

// Finds the files that rendered objects name.
class SourceFinder {
 public:
  struct Source {
    std::string path;
    std::optional<Outline> outline;  // None if the file was not found.
    bool is_ambiguous = false;
  };

  explicit SourceFinder(std::string folder) : folder_(std::move(folder)) {}

  const Source& Find(const RenderedFrom& from) {
    const auto [entry, is_new] = sources_.try_emplace(from.path, Source{from.path});
    if (!is_new) return entry->second;
    const std::set<std::string> paths = Candidates(from);
    entry->second.is_ambiguous = paths.size() > 1;
    if (paths.size() != 1) return entry->second;
    entry->second.path = *paths.begin();
    try {
      entry->second.outline.emplace(DecodeText(ReadFile(entry->second.path)));
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch)
      // Its lines are then only those of the rendered document.
    }
    return entry->second;
  }

 private:
  using FilePath = std::filesystem::path;

  std::set<std::string> Candidates(const RenderedFrom& from) {
    // Helm's path starts with the chart's name, which need not be its folder's.
    const size_t slash = from.by_helm ? from.path.find('/') : std::string::npos;
    const std::string within = from.path.substr(slash + 1);
    std::set<std::string> paths;
    const auto consider = [&](const FilePath& path) {
      std::error_code ignored;
      if (std::filesystem::is_regular_file(path, ignored)) paths.insert(path.lexically_normal());
    };
    consider(folder_.empty() ? FilePath(from.path) : FilePath(folder_) / within);
    if (!folder_.empty() || !paths.empty()) return paths;
    for (const FilePath& root_file : RootFiles()) {
      const bool is_chart = root_file.filename() == "Chart.yaml";
      if (is_chart != from.by_helm || (is_chart && ChartName(root_file) != from.path.substr(0, slash))) continue;
      consider(root_file.parent_path() / within);
    }
    return paths;
  }

  static std::string ChartName(const FilePath& chart_file) {
    const Json chart = ReadFirstDocument(chart_file);
    return std::string(Tree(chart).root()["name"].text());
  }

  // Returns each Chart.yaml and kustomization below the current folder, which may be a home folder of any size.
  const std::vector<FilePath>& RootFiles() {
    constexpr int kMostEntries = 200'000;
    if (root_files_) return *root_files_;
    std::vector<FilePath>& root_files = root_files_.emplace();
    std::error_code error;
    std::filesystem::recursive_directory_iterator entry(".", std::filesystem::directory_options::skip_permission_denied,
                                                        error);
    for (int left = kMostEntries; !error && entry != end(entry) && left > 0; entry.increment(error), --left) {
      const std::string name = entry->path().filename();
      if (name.starts_with('.') || name == "node_modules") entry.disable_recursion_pending();
      if (name == "Chart.yaml" || IsKustomization(name)) root_files.push_back(entry->path());
    }
    return root_files;
  }

  std::string folder_;
  std::map<std::string, Source> sources_;
  std::optional<std::vector<FilePath>> root_files_;
};

void MoveToSource(RenderedFrom& from, const SourceFinder::Source& source, Result& result) {
  const auto locate = [&](const Path& path, std::string_view line, Position rendered) {
    if (!source.outline)
      return Position{std::max(rendered.line - from.first_line, 0) + 1, rendered.column, rendered.width};
    Position position = source.outline->Locate({result.kind, result.name, path, line});
    position.width = rendered.width;
    return position;
  };
  const auto move = [&](LocatedFinding& located) {
    located.rendered_line = located.position.line;
    located.position = locate(located.finding.path, located.excerpt, located.position);
  };
  from.is_ambiguous = source.is_ambiguous;
  result.file = source.path;
  result.line = locate({}, "", {result.line, 1}).line;
  std::ranges::for_each(result.findings, move);
  std::ranges::for_each(result.suppressed, move, &SuppressedFinding::located);
  std::ranges::fill(result.unused_ignores, result.line);
  result.SortFindings();
}

}  // namespace

std::optional<RenderedFrom> FindRenderedFrom(const SourceDocument& document, const Field& object) {
  for (const SourceDocument& origin :
       ReadDocuments(object["metadata"]["annotations"]["config.kubernetes.io/origin"].text())) {
    const Tree tree(origin.value);
    const std::string_view path = tree.root()["path"].text();
    // A file of another repository is in no pull request.
    if (!path.empty() && !tree.root()["repo"]) return RenderedFrom{std::string(path), false, document.line};
  }
  constexpr std::string_view kHelmComment = "# Source: ";
  std::string_view head = document.text;
  if (head.starts_with("---")) head.remove_prefix(std::min(head.find('\n'), head.size() - 1) + 1);
  if (!head.starts_with(kHelmComment)) return std::nullopt;
  const std::string_view path = Trim(head.substr(0, head.find('\n')).substr(kHelmComment.size()));
  // People write "# Source: https://..." too, so only a path inside a chart counts as Helm's comment.
  const bool in_chart = path.find("/templates/") != path.npos || path.find("/crds/") != path.npos;
  if (!in_chart || path.find("://") != path.npos) return std::nullopt;
  return RenderedFrom{std::string(path), true, document.line};
}

void MoveToSourceFiles(const std::string& folder, std::vector<Result>& results) {
  SourceFinder finder(folder);
  for (Result& result : results) {
    if (result.rendered_from) MoveToSource(*result.rendered_from, finder.Find(*result.rendered_from), result);
  }
}

}  // namespace jobgate
