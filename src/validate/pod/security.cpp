#include <re2/re2.h>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr size_t kMaxSysctlLength = 253;
constexpr size_t kMaxAppArmorProfileLength = 4095;
constexpr std::string_view kProfileTypes[] = {"RuntimeDefault", "Localhost", "Unconfined"};
constexpr std::string_view kProcMounts[] = {"Default", "Unmasked"};
constexpr std::string_view kFsGroupChangePolicies[] = {"Always", "OnRootMismatch"};
constexpr std::string_view kGroupsPolicies[] = {"Merge", "Strict"};
constexpr std::string_view kSeLinuxChangePolicies[] = {"Recursive", "MountOption"};
constexpr std::string_view kIpcSysctls[] = {
    "kernel.sem", "kernel.shm",    "kernel.shmall", "kernel.shmmax", "kernel.shmmni", "kernel.shm_rmid_forced",
    "kernel.msg", "kernel.msgmax", "kernel.msgmnb", "kernel.msgmni"};

void CheckAppArmorName(const Field& name, Findings& out) {
  const std::string_view text = name.text();
  if (!Require(name, out) || (Trim(text) == text && text.size() <= kMaxAppArmorProfileLength)) return;
  out.Error(name, fmt::format("{} is not the name of an AppArmor profile", Show(name)),
            fmt::format("use up to {} characters, with no white space around them", kMaxAppArmorProfileLength));
}

void CheckProfile(std::string_view key, const Field& profile, Findings& out) {
  const Field type = profile["type"];
  const Field name = profile["localhostProfile"];
  if (!RequireOneOf(type, kProfileTypes, out)) return;
  if (type.text() != "Localhost") {
    if (name) ReportConflict(name, fmt::format("type: {}", type.text()), out);
  } else if (key == "appArmorProfile") {
    CheckAppArmorName(name, out);
  } else if (name) {
    CheckRelativePath(name, out);
  } else {
    Require(name, out);
  }
}

// Returns the field that shares with the node what this sysctl would change. It is empty if there is none.
std::string_view HostNamespaceOf(std::string_view sysctl) {
  std::string name(sysctl);
  // Where "/" is the separator, a "." is part of a name.
  if (const size_t first = name.find_first_of("./"); first != std::string::npos && name[first] == '/') {
    for (char& c : name) {
      if (c == '/' || c == '.') c = c == '/' ? '.' : '/';
    }
  }
  if (name.starts_with("net.")) return "hostNetwork";
  return name.starts_with("fs.mqueue.") || Contains(kIpcSysctls, name) ? "hostIPC" : "";
}

void CheckSysctls(const Role& role, const Field& sysctls, Findings& out) {
  static const RE2 kSysctl("[a-z0-9]([a-z0-9_-]*[a-z0-9])?([./][a-z0-9]([a-z0-9_-]*[a-z0-9])?)*");
  NameSet names;
  for (const Field sysctl : sysctls.items()) {
    const Field name = sysctl["name"];
    if (!Require(name, out)) continue;
    if (name.text().size() > kMaxSysctlLength || !RE2::FullMatch(name.text(), kSysctl)) {
      out.Error(name, fmt::format("{} is not the name of a sysctl", Show(name)), "write it as in net.core.somaxconn");
    } else if (const std::string_view shared = HostNamespaceOf(name.text());
               !shared.empty() && role.spec[shared].is_true()) {
      out.Error(name, fmt::format("with {}, the sysctl {} would change the node", shared, Show(name)),
                fmt::format("remove the sysctl or {}", shared));
    } else {
      CheckUnique(name, names, "the sysctl", out);
    }
  }
}

void CheckProcMount(const Role& role, const Field& field, Findings& out) {
  const Field host_users = role.spec["hostUsers"];
  if (!RequireOneOf(field, kProcMounts, out) || field.text() != "Unmasked") return;
  if (host_users.boolean() == false || out.Broken(host_users)) return;
  out.Error(field, "an Unmasked /proc needs a user namespace", "set hostUsers: false on the pod, or remove procMount");
}

void CheckNoEscalation(const Field& context, const Field& field, Findings& out) {
  bool admin = false;
  for (const Field capability : context["capabilities"]["add"].items())
    admin = admin || capability.text() == "CAP_SYS_ADMIN";
  if (!admin && !context["privileged"].is_true()) return;
  out.Error(
      field,
      fmt::format("allowPrivilegeEscalation cannot be false with {}", admin ? "CAP_SYS_ADMIN" : "privileged: true"),
      "remove one of the two");
}

// Checks the fields that both a pod's and a container's context have.
void CheckSharedSecurityField(std::string_view key, const Field& value, Findings& out) {
  if (key == "runAsUser" || key == "runAsGroup") CheckBetween(value, 0, kMaxInt32, out);
  if (key == "seccompProfile" || key == "appArmorProfile") CheckProfile(key, value, out);
}

void CheckPodSecurityContext(const Role& role, Findings& out) {
  for (const auto [key, value] : role.spec["securityContext"].members()) {
    CheckSharedSecurityField(key, value, out);
    if (key == "fsGroup") CheckBetween(value, 0, kMaxInt32, out);
    if (key == "fsGroupChangePolicy") RequireOneOf(value, kFsGroupChangePolicies, out);
    if (key == "supplementalGroupsPolicy") RequireOneOf(value, kGroupsPolicies, out);
    if (key == "seLinuxChangePolicy") RequireOneOf(value, kSeLinuxChangePolicies, out);
    if (key == "sysctls") CheckSysctls(role, value, out);
    if (key == "supplementalGroups") {
      for (const Field group : value.items()) CheckBetween(group, 0, kMaxInt32, out);
    }
  }
}

void CheckSecurityContexts(const Role& role, Findings& out) {
  CheckPodSecurityContext(role, out);
  for (const Container& container : role.containers) {
    const Field context = container.field["securityContext"];
    for (const auto [key, value] : context.members()) {
      CheckSharedSecurityField(key, value, out);
      if (key == "procMount") CheckProcMount(role, value, out);
      if (key == "allowPrivilegeEscalation" && value.boolean() == false) CheckNoEscalation(context, value, out);
    }
  }
}

void CheckHostNamespaces(const Role& role, Findings& out) {
  if (const Field shared = role.spec["shareProcessNamespace"]; shared.is_true() && role.spec["hostPID"].is_true()) {
    ReportConflict(shared, "hostPID", out);
  }
  if (role.spec["hostUsers"].boolean() != false) return;
  for (const char* key : {"hostNetwork", "hostPID", "hostIPC"}) {
    if (role.spec[key].is_true()) ReportConflict(role.spec[key], "hostUsers: false", out);
  }
}

constexpr Rule kSecurityRules[] = {
    {{.id = "pod/security-context",
      .why =
          "The API server refuses user and group ids out of range, malformed profiles and sysctls, and settings that "
          "contradict each other.",
      .example = R"(containers:
  - name: main
    image: busybox
    securityContext: {privileged: true, allowPrivilegeEscalation: false}
)",
      .fix = "Correct the value, or remove one of the settings that conflict."},
     {EachPod<CheckSecurityContexts>}},
    {{.id = "pod/host-namespaces",
      .why = "A pod with a user or process namespace of its own cannot also use the node's namespaces.",
      .example = R"(hostUsers: false
hostIPC: true
containers: [{name: main, image: busybox}]
)",
      .fix = "Remove one of the two settings."},
     {EachPod<CheckHostNamespaces>}},
};

}  // namespace

RuleTable SecurityRules() { return kSecurityRules; }

}  // namespace jobgate::pod
