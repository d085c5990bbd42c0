#include "policy/kind_declaration.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "policy/policy.h"
#include "validate/checks.h"
#include "validate/schema/schema.h"

namespace jobgate {
namespace {

constexpr RuleInfo kDeclarationFault{.id = "policy"};
constexpr size_t kLongestDeclaredPath = 12;

Path ReadDeclaredPath(const Field& field, Findings& faults) {
  if (!field) return {};
  const auto is_key = [](std::string_view key) {
    return !key.empty() &&
           std::ranges::all_of(key, [](char c) { return IsAsciiAlphanumeric(c) || c == '_' || c == '-'; });
  };
  const std::vector<std::string_view> keys = Split(field.text(), '.');
  if (keys.size() > kLongestDeclaredPath || !std::ranges::all_of(keys, is_key)) {
    faults.Error(field, fmt::format("{} is not a path", Show(field)),
                 field.text().find('[') == std::string_view::npos
                     ? "write field names joined by dots, as in spec.template"
                     : "name the list with each, and start the other paths at one of its items");
    return {};
  }
  Path path;
  for (const std::string_view key : keys) path = path / key;
  return path;
}

// Updates are told from housekeeping by their spec, so a role elsewhere could change unseen.
Path ReadPathFromRoot(const Field& field, Findings& faults) {
  Path path = ReadDeclaredPath(field, faults);
  if (path.empty() || path.StartsWith({"spec"})) return path;
  faults.Error(field, fmt::format("the path {} starts at the job itself, and is not in its spec", Show(field)),
               fmt::format("write spec.{}", Shorten(field.text(), 100)));
  return path;
}

RoleDeclaration ReadRoleDeclaration(const Field& entry, Findings& faults) {
  const bool repeats = entry["each"].exists();
  const auto read = [&](const char* key) {
    Path path = repeats ? ReadDeclaredPath(entry[key], faults) : ReadPathFromRoot(entry[key], faults);
    const Path each = repeats ? ReadDeclaredPath(entry["each"], faults) : Path();
    if (!each.empty() && each.steps().size() > 1 && path.StartsWith(each)) {
      faults.Error(entry[key], fmt::format("beside each, {} starts at one role", key),
                   fmt::format("leave {} out of this path", Show(entry["each"])));
    }
    return path;
  };
  RoleDeclaration role{.name = std::string(entry["name"].text()),
                       .each = ReadPathFromRoot(entry["each"], faults),
                       .pod_template = read("template"),
                       .replicas = read("replicas"),
                       .max_replicas = read("maxReplicas"),
                       .default_replicas = entry["defaultReplicas"].integer().value_or(1),
                       .added_volumes = ReadStrings(entry["addedVolumes"])};
  if (role.name.empty()) role.name = role.each.empty() ? "pods" : std::get<std::string>(role.each.steps().back());
  return role;
}

void CheckTypeNames(const Field& spec, Findings& faults) {
  CheckName(spec["group"], NameFormat::kDnsSubdomain, "the group", faults);
  CheckName(spec["resource"], NameFormat::kServiceName, "the resource", faults);
  for (const Field version : spec["versions"].items())
    CheckName(version, NameFormat::kServiceName, "the version", faults);
  const Field kind = spec["kind"];
  if (!IsValidName(Lower(kind.text()), NameFormat::kServiceName)) {
    faults.Error(kind, fmt::format("{} is not the name of a kind", Show(kind)),
                 "write it as the jobs do, as in AscendJob");
  }
}

void RefuseKeysWithoutValue(const Field& field, Findings& faults) {
  for (const Field item : field.items()) RefuseKeysWithoutValue(item, faults);
  if (!field.is_object()) return;
  for (const Cell& value : field.cell().children()) {
    const std::string_view key = value.key();
    if (value.is_null())
      faults.Error(field[key], fmt::format("{} has no value", Quote(key)), "give it one, or remove it");
    RefuseKeysWithoutValue(field[key], faults);
  }
}

}  // namespace

KindDeclaration ReadKindDeclaration(const Field& root, const PolicyVocabulary& known,
                                    std::span<const KindDeclaration> earlier, Findings& faults) {
  Schema::BuiltIn("job_kind.yaml", "JobKind").Check(root, {}, faults);
  faults.Begin(kDeclarationFault);
  const Field spec = root["spec"];
  RefuseKeysWithoutValue(spec, faults);
  CheckName(root["metadata"]["name"], NameFormat::kDnsSubdomain, "the declaration's name", faults);
  CheckTypeNames(spec, faults);
  if (spec["podLabel"]) CheckName(spec["podLabel"], NameFormat::kQualifiedName, "the label", faults);

  KindDeclaration declared{.name = std::string(root["metadata"]["name"].text()),
                           .group = std::string(spec["group"].text()),
                           .versions = ReadStrings(spec["versions"]),
                           .kind = std::string(spec["kind"].text()),
                           .resource = std::string(spec["resource"].text()),
                           .suspend = ReadPathFromRoot(spec["suspend"], faults),
                           .queue = ReadPathFromRoot(spec["queue"], faults),
                           .priority_class = ReadPathFromRoot(spec["priorityClass"], faults),
                           .deadline = ReadPathFromRoot(spec["deadline"], faults),
                           .ttl = ReadPathFromRoot(spec["ttl"], faults),
                           .scale = ReadPathFromRoot(spec["scale"], faults),
                           .pod_label = std::string(spec["podLabel"].text()),
                           .only_with_accelerators = spec["select"].text() == "Accelerators"};
  std::set<std::pair<Path, Path>> places;
  for (const Field entry : spec["roles"].items()) {
    const RoleDeclaration& role = declared.roles.emplace_back(ReadRoleDeclaration(entry, faults));
    if (places.emplace(role.each / role.pod_template, role.replicas).second || role.pod_template.empty()) continue;
    faults.Error(entry, "an earlier entry has the same paths, so these pods would count twice", "remove one");
  }
  const auto has_resource = [&](const KindDeclaration& other) {
    return other.group == declared.group && other.resource == declared.resource;
  };
  if (known.Knows(declared)) {
    faults.Error(spec["kind"], fmt::format("jobgate knows the kind {} already", Quote(declared.full_name())),
                 "remove this JobKind; one can list several versions");
  } else if (std::ranges::any_of(earlier, has_resource)) {
    faults.Error(spec["resource"], "another JobKind has the resource " + Quote(declared.resource),
                 "write the plural that `kubectl api-resources` shows");
  }
  return declared;
}

}  // namespace jobgate
