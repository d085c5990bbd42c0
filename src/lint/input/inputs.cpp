#include "lint/input/inputs.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "policy/policy.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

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
