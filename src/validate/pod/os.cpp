#include <re2/re2.h>

#include "validate/pod/fields.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

constexpr size_t kMaxCredentialSpecBytes = size_t{64} << 10;
constexpr std::string_view kSystems[] = {"linux", "windows"};
constexpr std::string_view kWindowsOnlySecurity[] = {"windowsOptions"};
constexpr std::string_view kLinuxOnlySecurity[] = {"allowPrivilegeEscalation",
                                                   "appArmorProfile",
                                                   "capabilities",
                                                   "fsGroup",
                                                   "fsGroupChangePolicy",
                                                   "privileged",
                                                   "procMount",
                                                   "readOnlyRootFilesystem",
                                                   "runAsGroup",
                                                   "runAsUser",
                                                   "seLinuxChangePolicy",
                                                   "seLinuxOptions",
                                                   "seccompProfile",
                                                   "supplementalGroups",
                                                   "supplementalGroupsPolicy",
                                                   "sysctls"};

void ReportWrongSystem(const Field& field, std::string_view system, Findings& out) {
  out.Error(field, fmt::format("a {} pod cannot have {}", system, FieldName(field)), "remove it, or change os.name");
}

void CheckFieldsFitSystem(const Role& role, std::string_view system, Findings& out) {
  const bool windows = system == "windows";
  const Words foreign = windows ? Words(kLinuxOnlySecurity) : Words(kWindowsOnlySecurity);
  const auto check_context = [&](const Field& owner) {
    for (const auto [key, value] : owner["securityContext"].members()) {
      if (Contains(foreign, key) && IsFilled(value)) ReportWrongSystem(value, system, out);
    }
  };
  check_context(role.spec);
  for (const Container& container : role.containers) check_context(container.field);
  if (!windows) return;
  for (const auto [key, value] : role.spec.members()) {
    if (Contains({"hostUsers", "shareProcessNamespace", "resources"}, key) ||
        (Contains({"hostPID", "hostIPC"}, key) && value.is_true())) {
      ReportWrongSystem(value, system, out);
    }
  }
}

bool IsWindowsUser(std::string_view text) {
  constexpr size_t kMaxDomain = 255;
  constexpr size_t kMaxUser = 104;
  static const RE2 kDomain(R"([^.\\/:*?"<>|[:cntrl:]][^\\/:*?"<>|[:cntrl:]]{0,14}|)"
                           R"([[:alnum:]]([-[:alnum:]]*[[:alnum:]])?(\.[[:alnum:]]([-[:alnum:]]*[[:alnum:]])?)*)");
  static const RE2 kUser(R"([^\\/:*?"<>|;=,+@\[\][:cntrl:]]+)");
  if (const size_t slash = text.find('\\'); slash != std::string_view::npos) {
    if (slash > kMaxDomain || !RE2::FullMatch(text.substr(0, slash), kDomain)) return false;
    text.remove_prefix(slash + 1);
  }
  return text.size() <= kMaxUser && text.find_first_not_of(". ") != std::string_view::npos &&
         RE2::FullMatch(text, kUser);
}

void CheckWindowsOptions(const Field& options, Findings& out) {
  for (const auto [key, value] : options.members()) {
    if (key == "gmsaCredentialSpecName") {
      CheckName(value, NameFormat::kDnsSubdomain, "the credential spec name", out);
    } else if (key == "gmsaCredentialSpec" && Require(value, out) && value.text().size() > kMaxCredentialSpecBytes) {
      out.Error(value, "the credential spec is larger than 64 KiB", "refer to it with gmsaCredentialSpecName");
    } else if (key == "runAsUserName" && !IsWindowsUser(value.text())) {
      out.Error(value, fmt::format("{} is not a Windows user name", Show(value)), "write USER or DOMAIN\\USER");
    }
  }
}

Field WindowsOptionsOf(const Field& owner) { return owner["securityContext"]["windowsOptions"]; }

void CheckHostProcess(const Role& role, Findings& out) {
  const Field of_pod = WindowsOptionsOf(role.spec)["hostProcess"];
  Field first = of_pod;
  for (const Container& container : role.containers) {
    if (!first.boolean().has_value()) first = WindowsOptionsOf(container.field)["hostProcess"];
  }
  for (const Container& container : role.containers) {
    const Field own = WindowsOptionsOf(container.field)["hostProcess"];
    if ((own ? own : of_pod).is_true() == first.is_true()) continue;
    out.Error(own, "hostProcess has to be the same for the pod and all its containers",
              "set it once, in the pod's securityContext");
  }
  if (first.is_true() && !role.spec["hostNetwork"].is_true()) {
    out.Error(role.spec["hostNetwork"], "a hostProcess pod has to use the node's network", "set hostNetwork: true");
  }
}

void CheckOs(const Role& role, Findings& out) {
  if (const Field os = role.spec["os"]; os && RequireOneOf(os["name"], kSystems, out)) {
    CheckFieldsFitSystem(role, os["name"].text(), out);
  }
  bool has_options = false;
  const auto check_options = [&](const Field& owner) {
    const Field options = WindowsOptionsOf(owner);
    if (!options) return;
    has_options = true;
    CheckWindowsOptions(options, out);
  };
  check_options(role.spec);
  for (const Container& container : role.containers) check_options(container.field);
  if (has_options) CheckHostProcess(role, out);
}

constexpr Rule kOsRules[] = {
    {{.id = "pod/os",
      .why = "os.name is linux or windows, and a pod that sets it cannot have the other system's settings. Windows "
             "options have to be well formed, and hostProcess has to hold for the whole pod.",
      .example = R"(os: {name: Linux}
containers: [{name: main, image: busybox}]
)",
      .fix = "Write the name in lower case, and remove the other system's settings."},
     {EachPod<CheckOs>}},
};

}  // namespace

RuleTable OsRules() { return kOsRules; }

}  // namespace jobgate::pod
