#include <algorithm>
#include <climits>

#include "base/numbers.h"
#include "base/text.h"
#include "validate/cluster/checks.h"

namespace jobgate::fit {
namespace {

constexpr int kLatestStandard = INT_MAX;

constexpr std::string_view kBaselineCapabilities[] = {
    "AUDIT_WRITE", "CHOWN",   "DAC_OVERRIDE", "FOWNER",     "FSETID",          "KILL", "MKNOD", "SETFCAP",
    "SETGID",      "SETPCAP", "SETUID",       "SYS_CHROOT", "NET_BIND_SERVICE"};
constexpr std::string_view kRestrictedVolumes[] = {
    "name",  "configMap", "csi",       "downwardAPI", "emptyDir",
    "image", "ephemeral", "projected", "secret",      "persistentVolumeClaim"};

struct SafeSysctl {
  std::string_view name;
  int since = 0;
};
constexpr SafeSysctl kSafeSysctls[] = {{"kernel.shm_rmid_forced"},
                                       {"net.ipv4.ip_local_port_range"},
                                       {"net.ipv4.tcp_syncookies"},
                                       {"net.ipv4.ping_group_range"},
                                       {"net.ipv4.ip_unprivileged_port_start"},
                                       {"net.ipv4.ip_local_reserved_ports", 27},
                                       {"net.ipv4.tcp_keepalive_time", 29},
                                       {"net.ipv4.tcp_keepalive_intvl", 29},
                                       {"net.ipv4.tcp_keepalive_probes", 29},
                                       {"net.ipv4.tcp_fin_timeout", 29},
                                       {"net.ipv4.tcp_rmem", 32},
                                       {"net.ipv4.tcp_wmem", 32},
                                       {"net.ipv4.tcp_slow_start_after_idle", 37},
                                       {"net.ipv4.tcp_notsent_lowat", 37}};

struct Violation {
  Field field;
  std::string what;
  bool certain = true;
};

// Checks one pod against one level of the Pod Security Standards, as of Kubernetes 1.`minor`.
class SecurityAudit {
 public:
  SecurityAudit(const Pod& pod, bool restricted, int minor)
      : role_(*pod.role), own_(role_.spec["securityContext"]), restricted_(restricted), minor_(minor) {
    CheckPod();
    CheckSettings(own_);
    for (const Container& container : role_.containers) {
      CheckContainer(container.field);
      CheckSettings(container.field["securityContext"]);
      if (restricted_) CheckRestrictedContainer(container.field["securityContext"]);
    }
    if (restricted_) CheckRestrictedPod();
  }

  std::vector<Violation> Take() { return std::move(violations_); }

 private:
  void Add(const Field& field, std::string what, bool certain = true) {
    constexpr size_t kMostViolations = 32;
    if (violations_.size() == kMostViolations || std::ranges::count(violations_, what, &Violation::what) > 0) return;
    violations_.push_back({field, std::move(what), certain});
  }

  // From 1.35 a user namespace lifts some rules. "latest" is the server's version, which is not known here.
  void AddUnlessUserNamespace(const Field& field, std::string what) {
    const bool lifted = role_.spec["hostUsers"].boolean() == false && minor_ >= 35;
    if (!lifted || minor_ == kLatestStandard) Add(field, std::move(what), !lifted);
  }

  bool IsLinux() const { return minor_ < 25 || role_.spec["os"]["name"].text() != "windows"; }

  void CheckPod() {
    for (const char* key : {"hostNetwork", "hostPID", "hostIPC"}) {
      if (role_.spec[key].is_true()) Add(role_.spec[key], key);
    }
    for (const Field volume : role_.spec["volumes"].items()) {
      for (const auto [type, source] : volume.members()) {
        if (type == "hostPath" || (restricted_ && !Contains(kRestrictedVolumes, type))) {
          Add(source, fmt::format("{} volumes", Shorten(type, 40)));
        }
      }
    }
    for (const Field sysctl : own_["sysctls"].items()) {
      const auto* safe = std::ranges::find(kSafeSysctls, sysctl["name"].text(), &SafeSysctl::name);
      if (safe == std::end(kSafeSysctls) || safe->since > minor_)
        Add(sysctl["name"], "the sysctl " + Show(sysctl["name"]));
    }
    for (const auto [key, value] : role_.pod["metadata"]["annotations"].members()) {
      const bool confined = Contains({"", "runtime/default"}, value.text()) || value.text().starts_with("localhost/");
      if (key.starts_with("container.apparmor.security.beta.kubernetes.io/") && !confined) {
        Add(value, "an unconfined AppArmor profile");
      }
    }
  }

  // Checks the settings that a pod and a container both have.
  void CheckSettings(const Field& context) {
    if (!context) return;
    if (const Field host = context["windowsOptions"]["hostProcess"]; host.is_true()) Add(host, "hostProcess");
    if (const Field type = context["seccompProfile"]["type"]; type.text() == "Unconfined" && minor_ >= 19) {
      Add(type, "an unconfined seccomp profile");
    }
    if (const Field type = context["appArmorProfile"]["type"]; type.text() == "Unconfined") {
      Add(type, "an unconfined AppArmor profile");
    }
    const Field selinux = context["seLinuxOptions"];
    for (const char* key : {"user", "role"}) {
      if (!selinux[key].text().empty()) Add(selinux[key], fmt::format("an SELinux {}", key));
    }
    const std::string_view type = selinux["type"].text();
    if (!Contains({"", "container_t", "container_init_t", "container_kvm_t"}, type) &&
        (type != "container_engine_t" || minor_ < 31)) {
      Add(selinux["type"], "the SELinux type " + Quote(type));
    }
    if (!restricted_) return;
    if (context["runAsUser"].integer() == 0 && minor_ >= 23)
      AddUnlessUserNamespace(context["runAsUser"], "runAsUser: 0");
    if (context["runAsNonRoot"].boolean() == false)
      AddUnlessUserNamespace(context["runAsNonRoot"], "runAsNonRoot: false");
  }

  void CheckProbeHost(const Field& handler) {
    for (const char* action : {"httpGet", "tcpSocket"}) {
      const Field host = handler[action]["host"];
      if (!host.text().empty() && minor_ >= 34) Add(host, "a host in a probe or hook", minor_ != kLatestStandard);
    }
  }

  void CheckContainer(const Field& container) {
    const Field context = container["securityContext"];
    if (context["privileged"].is_true()) Add(context["privileged"], "privileged containers");
    if (const Field mount = context["procMount"]; mount.text() == "Unmasked") {
      restricted_ ? Add(mount, "procMount: Unmasked") : AddUnlessUserNamespace(mount, "procMount: Unmasked");
    }
    const bool only_one = restricted_ && minor_ >= 22 && IsLinux();
    for (const Field capability : context["capabilities"]["add"].items()) {
      if (only_one ? capability.text() != "NET_BIND_SERVICE" : !Contains(kBaselineCapabilities, capability.text())) {
        Add(capability, "the capability " + Show(capability));
      }
    }
    for (const Field port : container["ports"].items()) {
      if (port["hostPort"].integer().value_or(0) != 0) Add(port["hostPort"], "hostPort");
    }
    for (const char* probe : {"livenessProbe", "readinessProbe", "startupProbe"}) {
      if (container[probe]) CheckProbeHost(container[probe]);
    }
    for (const auto [hook, handler] : container["lifecycle"].members()) CheckProbeHost(handler);
  }

  void CheckRestrictedContainer(const Field& context) {
    if (!context["runAsNonRoot"] && !own_["runAsNonRoot"]) {
      AddUnlessUserNamespace(context["runAsNonRoot"], "a container without runAsNonRoot: true");
    }
    if (!IsLinux()) return;
    if (minor_ >= 8 && context["allowPrivilegeEscalation"].boolean() != false) {
      Add(context["allowPrivilegeEscalation"], "a container without allowPrivilegeEscalation: false");
    }
    if (minor_ >= 19 && !context["seccompProfile"] && !own_["seccompProfile"]) {
      Add(context["seccompProfile"], "a container without seccompProfile: {type: RuntimeDefault}");
    }
    bool drops_all = false;
    for (const Field capability : context["capabilities"]["drop"].items())
      drops_all = drops_all || capability.text() == "ALL";
    if (minor_ >= 22 && !drops_all)
      Add(context["capabilities"]["drop"], "a container without capabilities: {drop: [ALL]}");
  }

  void CheckRestrictedPod() {
    if (!IsLinux() || minor_ < 8) return;
    for (const std::string& name : role_.added.init_containers) {
      Add(role_.spec, fmt::format("the init container {} as its operator ships it", name), false);
    }
  }

  const Role& role_;
  Field own_;
  bool restricted_;
  int minor_;
  std::vector<Violation> violations_;
};

}  // namespace

void CheckPodSecurity(PlannedJob& at, Findings& out) {
  const Field labels = at.cluster.namespace_object()["metadata"]["labels"];
  const std::string_view level = labels["pod-security.kubernetes.io/enforce"].text();
  if (level != "baseline" && level != "restricted") return;
  const std::string_view version = labels["pod-security.kubernetes.io/enforce-version"].text();
  const int minor =
      version.starts_with("v1.") ? ParseWholly<int>(version.substr(3)).value_or(kLatestStandard) : kLatestStandard;
  for (const Pod& pod : at.pods) {
    std::vector<Violation> violations = SecurityAudit(pod, level == "restricted", minor).Take();
    if (violations.empty()) continue;
    std::ranges::stable_sort(violations, std::greater(), &Violation::certain);
    std::vector<std::string> words;
    words.reserve(violations.size());
    for (const Violation& violation : violations) words.push_back(violation.what);
    const Violation& first = violations.front();
    const bool only_added = &first.field.cell() == &pod.role->spec.cell();
    out.Add(pod.needed && first.certain, first.field,
            fmt::format("namespace {} enforces the {} Pod Security level, which refuses {} for {}",
                        at.job.namespace_name, level, pod.Subject(), SomeOf(std::move(words))),
            only_added ? "ask the platform team whether the operator's init container meets that level"
                       : "change the pod to meet that level, or use a namespace that allows it");
  }
}

}  // namespace jobgate::fit
