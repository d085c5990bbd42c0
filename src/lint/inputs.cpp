#include "lint/inputs.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "document/failure.h"
#include "document/file.h"
#include "document/reader.h"
#include "document/text.h"
#include "policy/policy.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

class Walker {
 public:
  explicit Walker(const std::vector<std::string>& excludes) {
    for (std::string glob : excludes) {
      while (glob.size() > 1 && glob.ends_with('/')) glob.pop_back();
      if (glob.starts_with("./")) glob.erase(0, 2);
      // `*` crosses slashes, so these cover the path and all below it, from the start or from any folder on.
      for (const char* shape : {"{}", "{}/*", "*/{}", "*/{}/*"})
        excludes_.push_back(fmt::format(fmt::runtime(shape), glob));
    }
  }

  void AddNamed(const std::string& path) {
    struct stat info {};
    if (path != "-" && Excluded(path)) return;
    if (path != "-" && stat(path.c_str(), &info) == 0 && (S_ISDIR(info.st_mode) || S_ISREG(info.st_mode))) {
      return Add(path, info, true);
    }
    try {
      found_.files.push_back({.path = path, .named = true, .bytes = ReadFile(path)});
    } catch (const Failure& failure) {
      found_.troubles.emplace_back(failure.what());
    }
  }

  Inputs Take() { return std::move(found_); }

 private:
  bool Excluded(const std::string& path) const { return MatchesAnyGlob(excludes_, path); }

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
      if (S_ISDIR(info.st_mode) || (S_ISREG(info.st_mode) && manifest)) Add(path, info, false);
    }
  }

  std::vector<std::string> excludes_;
  std::map<std::pair<dev_t, ino_t>, size_t> seen_;  // For a file, its place in found_.
  Inputs found_;
};

}  // namespace

std::string Input::Read() const { return DecodeText(bytes ? *bytes : ReadFile(path)); }

Inputs FindInputs(const std::vector<std::string>& paths, const std::vector<std::string>& excludes) {
  Walker walker(excludes);
  for (const std::string& path : paths) walker.AddNamed(path);
  return walker.Take();
}

}  // namespace jobgate
