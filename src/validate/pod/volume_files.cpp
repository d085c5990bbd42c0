#include "base/numbers.h"
#include "validate/pod/fields.h"
#include "validate/pod/volume_sources.h"

namespace jobgate::pod {
namespace {

constexpr int64_t kMaxFileMode = 0777;
constexpr int64_t kShortestTokenSeconds = 600;
constexpr int64_t kLongestTokenSeconds = int64_t{1} << 32;
constexpr std::string_view kDownwardFileSources[] = {"fieldRef", "resourceFieldRef"};
constexpr std::string_view kDownwardFileOptions[] = {"path", "mode"};
constexpr std::string_view kProjections[] = {"configMap", "secret", "downwardAPI", "serviceAccountToken"};

void CheckFileMode(const Field& field, Findings& out) {
  const int64_t mode = field.integer().value_or(0);
  if (mode >= 0 && mode <= kMaxFileMode) return;
  const std::string digits = std::to_string(mode);
  const std::optional<int> octal = mode > 0 && digits.size() == 3 ? ParseWholly<int>(digits, 8) : std::nullopt;
  out.Error(field, fmt::format("the file mode {} is outside 0 to 0777 (511 in decimal)", mode),
            octal ? fmt::format("write 0{} in YAML, or {} in JSON", digits, *octal) : "use a mode such as 0644");
}

void CheckFilePath(const Field& path, Findings& out) {
  if (!Require(path, out) || !CheckRelativePath(path, out) || !path.text().starts_with("..")) return;
  out.Error(path, fmt::format("the path {} starts with \"..\", which the kubelet keeps for its own files", Show(path)),
            "choose another name");
}

void CheckKeyItems(const Field& items, Findings& out) {
  for (const Field item : items.items()) {
    Require(item["key"], out);
    CheckFilePath(item["path"], out);
    CheckFileMode(item["mode"], out);
  }
}

void CheckDownwardItems(const Field& items, Findings& out) {
  for (const Field item : items.items()) {
    CheckFilePath(item["path"], out);
    CheckFileMode(item["mode"], out);
    const std::string_view source = ChooseOne(item, kDownwardFileSources, kDownwardFileOptions, out);
    if (source == "fieldRef") CheckFieldRef(item[source], Downward::kVolume, out);
    if (source == "resourceFieldRef") CheckResourceFieldRef(item[source], Downward::kVolume, out);
  }
}

void CheckProjection(std::string_view type, const Field& projection, NameSet& paths, Findings& out) {
  const Field items = projection["items"];
  if (type == "serviceAccountToken") {
    CheckFilePath(projection["path"], out);
    CheckBetween(projection["expirationSeconds"], kShortestTokenSeconds, kLongestTokenSeconds, out);
    return;
  }
  if (type == "downwardAPI") {
    CheckDownwardItems(items, out);
  } else {
    Require(projection["name"], out);
    CheckKeyItems(items, out);
  }
  for (const Field item : items.items()) CheckUnique(item["path"], paths, "the path", out);
}

}  // namespace

void CheckKeyFiles(const Field& source, Findings& out) {
  CheckFileMode(source["defaultMode"], out);
  CheckKeyItems(source["items"], out);
}

void CheckDownwardFiles(const Field& source, Findings& out) {
  CheckFileMode(source["defaultMode"], out);
  CheckDownwardItems(source["items"], out);
}

void CheckProjectedFiles(const Field& source, Findings& out) {
  CheckFileMode(source["defaultMode"], out);
  NameSet paths;
  for (const Field entry : source["sources"].items()) {
    std::string_view chosen;
    for (const auto [type, projection] : entry.members()) {
      if (!Contains(kProjections, type)) continue;
      if (chosen.empty()) {
        chosen = type;
        CheckProjection(type, projection, paths, out);
      } else {
        out.Error(projection, fmt::format("{} shares an item of sources with {}", type, chosen),
                  "start a new item with \"-\"");
      }
    }
  }
}

}  // namespace jobgate::pod
