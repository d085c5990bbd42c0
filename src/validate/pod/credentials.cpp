#include "base/credentials.h"
#include "validate/pod/topics.h"

namespace jobgate::pod {
namespace {

void WarnOfPlainCredentials(const Role& /*role*/, const Container& container, Findings& out) {
  for (const Field variable : container.field["env"].items()) {
    const Field value = variable["value"];
    const std::string_view name = variable["name"].text();
    if (!HoldsCredential(name, value.text())) continue;
    out.Warn(value,
             fmt::format("{} seems to hold a credential, which anyone who can read the job can see", Quote(name)),
             "put it in a Secret, and use valueFrom.secretKeyRef");
  }
}

constexpr Rule kCredentialRules[] = {
    {{.id = "pod/plain-credential",
      .severity = Severity::kWarning,
      .why = "A token or password written as a variable's value is shown to everyone who can read the job or its pods, "
             "and ends up in version control. The finding never holds the value.",
      .example = R"(containers:
  - name: main
    image: busybox
    env: [{name: DB_PASSWORD, value: correct-horse-battery}]
)",
      .fix = "Put it in a Secret, and use valueFrom.secretKeyRef.",
      .about_secret = true},
     {EachContainer<WarnOfPlainCredentials>}},
};

}  // namespace

RuleTable CredentialRules() { return kCredentialRules; }

}  // namespace jobgate::pod
