#include <re2/re2.h>

#include <set>

#include "kinds/skypilot/rules.h"

namespace jobgate::skypilot {
namespace {

constexpr std::string_view kBucketSchemes[] = {"s3",  "gs",     "https", "r2",       "cos",
                                               "oci", "nebius", "cw",    "vastdata", "hf"};

// Whether a value in `envs` only stands for what --env will give: nothing, or words in angle brackets.
bool IsPlaceholder(const Task& task, std::string_view value) {
  return value.empty() || (!task.from_skypilot && value.find('>', value.find('<')) != std::string_view::npos);
}

// Fills in $NAME and ${NAME} from `envs`. Returns nothing if a variable has no value yet, or is a secret, which no
// message may show.
std::optional<std::string> Expand(const Task& task, std::string_view text) {
  static const RE2 kVariable(R"((?s)(.*?)\$\{?([a-zA-Z_]\w*)\}?)");
  constexpr size_t kLongest = 4096;
  re2::StringPiece rest(text.data(), text.size());
  std::string expanded;
  std::string before;
  std::string name;
  while (RE2::Consume(&rest, kVariable, &before, &name)) {
    const Field value = task.root["envs"][name];
    if (value.text().size() > kLongest || expanded.size() > kLongest) return std::nullopt;
    const std::string filling = ScalarText(value);
    if (IsPlaceholder(task, filling) || task.root["secrets"].contains(name)) return std::nullopt;
    expanded += before + filling;
  }
  return expanded.append(rest.data(), rest.size());
}

void CheckNoFinalSlash(const Field& at, std::string_view what, std::string_view path, Findings& out) {
  if (!path.ends_with('/')) return;
  out.Error(at, fmt::format("the {} {} ends in a slash", what, Quote(path)), "remove the slash");
}

void CheckDestination(const Task& task, const Field& at, std::string_view destination, Findings& out) {
  if (!UriScheme(destination).empty()) {
    out.Error(at, fmt::format("the destination {} is a bucket, not a path on the cluster", Quote(destination)),
              "write DESTINATION: SOURCE, in that order");
  } else if (destination == "~/sky_workdir" && task.root["workdir"]) {
    out.Error(at, "~/sky_workdir is where workdir is copied to", "mount it elsewhere, or remove workdir");
  }
}

void CheckFileMounts(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  for (const auto [key, source] : task.root["file_mounts"].members()) {
    const std::string destination = Expand(task, key).value_or("");
    CheckDestination(task, source, destination, out);
    if (!source.is_string()) continue;
    CheckNoFinalSlash(source, "destination", destination, out);
    CheckNoFinalSlash(source, "source", Expand(task, source.text()).value_or(""), out);
  }
}

void CheckStorageChoice(const Task& task, const Field& field, Words choices, Findings& out) {
  if (const auto word = Expand(task, field.text())) CheckChoice(task, field, *word, choices, out);
}

void CheckSourceList(const Task& task, const Field& sources, Findings& out) {
  if (sources.size() == 0) out.Error(sources, "the list of sources is empty", "list local paths, or remove source");
  std::set<std::string> names;
  for (const Field item : sources.items()) {
    if (!item.is_string())
      out.Error(item, fmt::format("a source must be a path, not {}", Show(item)), "write a local path");
    const std::string path = Expand(task, item.text()).value_or("");
    if (path.empty()) continue;
    if (!UriScheme(path).empty()) {
      out.Error(item, fmt::format("{} is a bucket, but a list of sources holds only local paths", Quote(path)),
                "give the bucket a mount of its own, with source as one string and no name");
    }
    CheckNoFinalSlash(item, "source", path, out);
    if (const std::string name = path.substr(path.rfind('/') + 1); !names.insert(name).second) {
      out.Error(item, fmt::format("two sources are called {}, and would overwrite each other", Quote(name)),
                "rename one, or give it a mount of its own");
    }
  }
}

void CheckBucketSource(const Task& task, const Field& storage, std::string_view uri, Findings& out) {
  const std::string scheme = Lower(UriScheme(uri));
  CheckChoice(task, storage["source"], scheme, kBucketSchemes, out);
  if (!storage["name"].text().empty()) {
    out.Error(storage["name"], "a bucket that source names cannot be given a name as well",
              "remove name to mount that bucket, or give source a local path to upload it to a new one");
  }
  const std::string mode = storage["mode"] ? Lower(Expand(task, storage["mode"].text()).value_or("")) : "mount";
  if (!Contains({"mount", "mount_cached"}, mode) || Contains({"hf", "https"}, scheme)) return;
  std::vector<std::string_view> parts = Split(uri.substr(scheme.size() + std::string_view("://").size()), '/');
  std::erase(parts, "");
  // IBM's buckets are cos://REGION/BUCKET.
  if (parts.size() > (scheme == "cos" ? 2U : 1U)) {
    out.Error(storage["source"],
              fmt::format("{} is a path inside a bucket, and only a whole bucket can be mounted", Quote(uri)),
              "set mode: COPY, or mount the bucket itself");
  }
}

void CheckStorageSource(const Task& task, const Field& storage, Findings& out) {
  const Field source = storage["source"];
  const bool named = !storage["name"].text().empty();
  if (!source) {
    if (!named && !out.Broken(storage)) {
      out.Error(storage, "the storage has neither a name nor a source",
                "set name to make a bucket, or source to use one");
    }
    return;
  }
  if (source.is_array()) {
    CheckSourceList(task, source, out);
  } else if (!source.is_string()) {
    out.Error(source, fmt::format("source must be a string or a list, not {}", Show(source)),
              "write a path or a bucket's URI");
    return;
  } else {
    const auto path = Expand(task, source.text());
    if (!path) return;
    if (!UriScheme(*path).empty()) return CheckBucketSource(task, storage, *path, out);
    CheckNoFinalSlash(source, "source", *path, out);
  }
  if (!named && !out.Broken(storage)) {
    // Whether a source that starts with a variable is local can still change with --env.
    const bool may_change = !task.from_skypilot && source.text().starts_with('$');
    out.Add(may_change ? Severity::kWarning : Severity::kError, storage["name"].origin(),
            "a local source is uploaded to a bucket, which has no name",
            "set name to what the new bucket is to be called");
  }
}

void CheckCacheSettings(const Task& task, const Field& storage, Findings& out) {
  const auto mode = Expand(task, storage["mode"].text());
  if (!mode || !Contains({"", "mount", "copy"}, Lower(*mode))) return;
  for (const Field& setting : {storage["type"], storage["config"]["mount_cached"]}) {
    if (!setting) continue;
    out.Error(setting, "this setting is only for a cached mount", "set mode: MOUNT_CACHED, or remove it");
    return;
  }
}

void CheckStorages(const Workload& job, Findings& out) {
  static constexpr std::string_view kStores[] = {"s3",     "gcs",       "azure",    "r2", "ibm",   "oci",
                                                 "nebius", "coreweave", "vastdata", "hf", "volume"};
  static constexpr std::string_view kModes[] = {"MOUNT", "COPY", "MOUNT_CACHED"};
  static constexpr std::string_view kTypes[] = {"MODEL_CHECKPOINT_RO", "MODEL_CHECKPOINT_RW", "DATASET_RO",
                                                "DATASET_RW"};
  const Task& task = TaskOf(job);
  for (const auto [destination, storage] : task.root["file_mounts"].members()) {
    // A "volume" store is a GCP disk, to which the rules of buckets do not apply.
    if (!storage.is_object() || storage["store"].text() == "volume") continue;
    CheckStorageChoice(task, storage["store"], kStores, out);
    CheckStorageChoice(task, storage["mode"], kModes, out);
    CheckStorageChoice(task, storage["type"], kTypes, out);
    if (const std::string name = Expand(task, storage["name"].text()).value_or("");
        Contains(kBucketSchemes, Lower(UriScheme(name)))) {
      out.Error(storage["name"], fmt::format("{} is a bucket's URI, not a name", Quote(name)),
                "write it as source instead");
    }
    CheckCacheSettings(task, storage, out);
    CheckStorageSource(task, storage, out);
  }
}

void CheckVolumes(const Workload& job, Findings& out) {
  const Task& task = TaskOf(job);
  for (const auto [key, volume] : task.root["volumes"].members()) {
    if (!volume.is_string() && !volume["name"] && !volume["size"] && !volume["host_path"] && !task.from_skypilot) {
      out.Error(volume, "the volume has no name, size or host_path", "write a volume's name, or a size for a new one");
    }
    const auto destination = Expand(task, key);
    if (!destination) continue;
    CheckDestination(task, volume, *destination, out);
    CheckNoFinalSlash(volume, "destination", *destination, out);
    if (!destination->starts_with('/') && !destination->starts_with('~')) {
      out.Error(volume, fmt::format("a volume cannot be mounted at the relative path {}", Quote(*destination)),
                R"(start the path with "/" or "~")");
    }
  }
}

constexpr Rule kMountRules[] = {
    {{.id = "skypilot/file-mount",
      .why = "A file mount's destination is a path on the cluster, and neither side may end in a slash.",
      .example = "file_mounts:\n  /data/: s3://example-bucket",
      .fix = "Write `DESTINATION: SOURCE`, with no slash at the end of either."},
     {CheckFileMounts}},
    {{.id = "skypilot/storage",
      .why =
          "A storage is either local paths with a name for their bucket, or a bucket that exists. Only a whole bucket "
          "can be mounted.",
      .example = "file_mounts:\n  /data: {source: 's3://example-bucket/train'}",
      .fix = "Set `mode: COPY` for a part of a bucket. Set `name` for a local source, and only then."},
     {CheckStorages}},
    {{.id = "skypilot/volume",
      .why = "SkyPilot mounts a volume, named or made for the task, at an absolute path.",
      .example = "volumes:\n  data: shared-data",
      .fix = "Write `/PATH: NAME`."},
     {CheckVolumes}},
};

}  // namespace

RuleTable MountRules() { return kMountRules; }

}  // namespace jobgate::skypilot
