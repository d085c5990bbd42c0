#include <algorithm>
#include <set>

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/start_causes.h"
#include "kube/store/cluster_types.h"

namespace jobgate::stuck {
namespace {

// Secrets and ConfigMaps are named, and missed, in the same ways.
struct ConfigKind {
  const char* rule;
  std::string_view kind;
  std::string_view resource;
  Sign name_follows;
  Sign key_owner_follows;
  std::string_view in_env;
  std::string_view in_env_from;
  std::string_view in_volume;
  std::string_view volume_name_key;
};

constexpr ConfigKind kConfigKinds[] = {
    {kMissingSecret, "Secret", kSecrets, Sign::kSecretFollows, Sign::kSecretOfKeyFollows, "secretKeyRef", "secretRef",
     "secret", "secretName"},
    {kMissingConfigMap, "ConfigMap", kConfigMaps, Sign::kConfigMapFollows, Sign::kConfigMapOfKeyFollows,
     "configMapKeyRef", "configMapRef", "configMap", "name"},
};

struct ConfigUse {
  Field name;
  std::string place;        // This is the likes of "envFrom[0]".
  std::string_view volume;  // It is empty for a variable.
};

// Returns the uses that are not optional.
std::vector<ConfigUse> UsesOf(const ConfigKind& config, const JobPod& pod) {
  std::vector<ConfigUse> uses;
  if (pod.role == nullptr) return uses;
  const auto add = [&](const Field& source, std::string_view key, std::string_view list, size_t index,
                       std::string_view volume = {}) {
    if (!source[key] || source["optional"].is_true()) return;
    uses.push_back({source[key], fmt::format("{}[{}]", list, index), volume});
  };
  for (const Container& container : pod.role->containers) {
    for (size_t i = 0; i < container.field["envFrom"].size(); ++i) {
      add(container.field["envFrom"].item(i)[config.in_env_from], "name", "envFrom", i);
    }
    for (size_t i = 0; i < container.field["env"].size(); ++i) {
      add(container.field["env"].item(i)["valueFrom"][config.in_env], "name", "env", i);
    }
  }
  for (size_t i = 0; i < pod.role->spec["volumes"].size(); ++i) {
    const Field volume = pod.role->spec["volumes"].item(i);
    const std::string_view name = volume["name"].text();
    // The API server adds this volume to a pod, so it is nothing that its author could correct.
    if (name.starts_with("kube-api-access-")) continue;
    add(volume[config.in_volume], config.volume_name_key, "volumes", i, name);
    for (const Field source : volume["projected"]["sources"].items())
      add(source[config.in_volume], "name", "volumes", i, name);
  }
  return uses;
}

std::set<std::string_view> MountedVolumes(const JobPod& pod) {
  std::set<std::string_view> names;
  if (pod.role == nullptr) return names;
  for (const Container& container : pod.role->containers) {
    for (const Field mount : container.field["volumeMounts"].items()) names.insert(mount["name"].text());
  }
  return names;
}

// With a `key`, the object exists and lacks that.
Cause MissingConfig(const Evidence& evidence, const JobPod& pod, const ConfigKind& config, std::string_view name,
                    std::string_view key = {}) {
  const std::string fault = fmt::format("the {} {} {}", config.kind, Quote(name),
                                        key.empty() ? "does not exist" : "has no key " + Quote(key));
  Cause cause{.rule = config.rule,
              .subject = fmt::format("{} {}", name, key),
              .message = "cannot start: " + fault,
              .fix = key.empty()
                         ? fmt::format("create the {} in {}", config.kind, Printable(evidence.job.namespace_name))
                         : fmt::format("add that key to the {}", config.kind)};
  cause.root = CauseRoot{std::string(config.kind), std::string(evidence.job.namespace_name),
                         key.empty() ? std::string(name) : fmt::format("{}/{}", name, key), fault, cause.fix};
  for (const ConfigUse& use : UsesOf(config, pod)) {
    if (use.name.text() != name || (!key.empty() && use.place.starts_with("envFrom"))) continue;
    cause.fix += ", or correct " + use.place;
    cause.field = PathInManifest(use.name);
    if (Authorship::Of(evidence).Wrote(use.name)) cause.blame = Blame::kJob;
    break;
  }
  return cause;
}

Lookup FindConfig(const Evidence& evidence, const ConfigKind& config, std::string_view name) {
  return evidence.job.context->Find({config.resource, evidence.job.namespace_name, name});
}

// The server keeps none of these, so it asks about the one that a kubelet names.
Lookup FindNamedConfig(const Evidence& evidence, const ConfigKind& config, std::string_view name) {
  Lookup found = FindConfig(evidence, config, name);
  if (found.object || found.absent) return found;
  return evidence.job.context->Fetch({config.resource, evidence.job.namespace_name, name});
}

std::string_view NameNotFound(const ConfigKind& config, std::string_view message) {
  return Says(message, Sign::kNameNotFound) ? SaidAfter(message, config.name_follows, "\"") : std::string_view();
}

}  // namespace

Field VolumeNamedIn(const JobPod& pod, std::string_view message) {
  if (pod.role == nullptr) return {};
  const Field volume = pod.role->spec["volumes"].find("name", SaidAfter(message, Sign::kVolumeFollows, "\""));
  return volume ? volume : Field();
}

bool ConfigExistsByNow(const Evidence& evidence, std::string_view message) {
  return std::ranges::any_of(kConfigKinds, [&](const ConfigKind& config) {
    const std::string_view name = NameNotFound(config, message);
    return !name.empty() && FindNamedConfig(evidence, config, name).object;
  });
}

std::optional<Cause> MissingConfigIn(const Evidence& evidence, const JobPod& pod, std::string_view message) {
  for (const ConfigKind& config : kConfigKinds) {
    const std::string_view name = NameNotFound(config, message);
    const std::string_view owner = SaidAfter(message, config.key_owner_follows, " ");  // NAMESPACE/NAME
    const std::string_view key = SaidAfter(message, Sign::kMissingKeyFollows, " ");
    const Field mounted = VolumeNamedIn(pod, message)[config.in_volume][config.volume_name_key];
    std::optional<Cause> cause;
    if (!name.empty()) {
      const Lookup found = FindNamedConfig(evidence, config, name);
      if (found.object) return std::nullopt;
      cause = MissingConfig(evidence, pod, config, name);
      if (found.absent) return cause;
    } else if (!key.empty() && (!owner.empty() || mounted)) {
      cause = MissingConfig(evidence, pod, config, mounted ? mounted.text() : owner.substr(owner.find('/') + 1), key);
    }
    if (!cause) continue;
    cause->evidence = Basis::kMessage;
    return cause;
  }
  return std::nullopt;
}

std::optional<Cause> AbsentConfig(const Evidence& evidence, const JobPod& pod, bool in_volumes) {
  // The kubelet passes over a volume that no container mounts.
  const std::set<std::string_view> mounted = MountedVolumes(pod);
  for (const ConfigKind& config : kConfigKinds) {
    for (const ConfigUse& use : UsesOf(config, pod)) {
      const bool is_needed = in_volumes ? mounted.contains(use.volume) : use.volume.empty();
      if (is_needed && FindConfig(evidence, config, use.name.text()).absent)
        return MissingConfig(evidence, pod, config, use.name.text());
    }
  }
  return std::nullopt;
}

}  // namespace jobgate::stuck
