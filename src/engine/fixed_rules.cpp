#include "engine/fixed_rules.h"

#include "engine/catalog.h"

namespace jobgate {

constexpr RuleInfo kRepeatedKeyRule{
    .id = "input/repeated-key",
    .severity = Severity::kWarning,
    .why = "Of two equal keys in a map, kubectl keeps the last and drops the first without a word.",
    .example = "kind: JAXJob\nspec:\n  runPolicy: {backoffLimit: 3}\n  runPolicy: {suspend: true}",
    .fix = "Merge the two into one."};

constexpr RuleInfo kSyntaxRule{
    .id = "input/syntax",
    .why =
        "kubectl cannot read the text: bad indentation, a tab, a non-breaking space, invalid UTF-8, or a template "
        "that was not rendered.",
    .example = "kind: JAXJob\nmetadata:\n  name: {{ .Release.Name }}",
    .fix = "Correct the line that the finding names."};

constexpr RuleInfo kNearMissRule{
    .id = "input/kind",
    .why = "The apiVersion or the kind is nearly one that jobgate knows, and no cluster serves it.",
    .example = "{apiVersion: kubeflow.org/v1, kind: PytorchJob}",
    .fix = "Use the spelling that the finding offers."};

constexpr RuleInfo kPlaceholderRule{
    .id = "input/placeholder",
    .why =
        "kubectl fills in no variables. It would send ${NODES} or $IMAGE as it is, where a name, a number or a "
        "quantity belongs.",
    .example = "kind: JAXJob\nspec:\n  jaxReplicaSpecs:\n    Worker:\n      replicas: ${NODES}",
    .fix = "Lint what envsubst prints, or pass --allow-placeholders to judge the rest of the job."};

constexpr RuleInfo kIgnoreCommentRule{
    .id = "input/ignore-comment",
    .severity = Severity::kWarning,
    .why = "A comment that tells lint to ignore a finding counts only with the rule's id and a reason.",
    .example = "kind: JAXJob  # jobgate: ignore policy/label",
    .fix = "Write it as # jobgate: ignore RULE -- reason."};

constexpr RuleInfo kMarkedRule{
    .id = "gate/marked-failed",
    .why = "A job that is marked failed stays failed and held, so that a later sync cannot start it.",
    .example = "kubectl apply -f corrected.yaml  # onto a job that is marked failed",
    .fix = "Delete the job, and create it again."};

constexpr RuleInfo kScaleRule{
    .id = "gate/scale",
    .why =
        "A scale that could not be carried out is refused, so that kubectl never says \"scaled\" "
        "in vain. So is growth under a limit, while jobgate cannot read the job.",
    .example = "kubectl scale vcjob/finished --replicas=8",
    .fix = "Do what the message says, or edit the job's replicas directly."};

constexpr RuleInfo kClaimedExceptionRule{
    .id = "gate/exception",
    .why =
        "jobgate notes on a TrainJob which personal exceptions its author had, so that its JobSet has them too. "
        "Nobody else may write that note.",
    .example = "kubectl annotate trainjob/fit jobgate.dev/exceptions=...",
    .fix = "Leave the annotation jobgate.dev/exceptions alone."};

constexpr RuleInfo kTooLargeRule{
    .id = "gate/too-large",
    .why =
        "With its aliases, its runtime and the platform's defaults worked in, the job takes more than one review may: "
        "64 MiB, or as much work. One such job could otherwise hold up every team's.",
    .example = "containers: [{}, {}, ...]  # 100,000 of them, each of which gets the default variables",
    .fix = "Use fewer roles, containers and list items, and move data to a file or a ConfigMap."};

constexpr RuleInfo kCrdValidationRule{
    .id = "input/crd-rule",
    .why =
        "The API server refuses an object that breaks one of the CEL rules in its CRD. lint evaluates them with --crd.",
    .example = "jobgate lint --crd crds/ job.yaml",
    .fix = "Do what the CRD's message says."};

constexpr RuleInfo kTryAgainRule{
    .id = "gate/try-again",
    .why =
        "jobgate does not know all of the policy yet: it has just started, or cannot read the labels of the job's "
        "namespace. "
        "Admitting the job would be a way past that policy.",
    .example = "kubectl apply -f job.yaml  # just after jobgate has started",
    .fix = "Try again. If it lasts, check that jobgate can reach the API server and may read namespaces."};

constexpr RuleInfo kExpiringExceptionRule{
    .id = "gate/exception-expires",
    .severity = Severity::kWarning,
    .why = "The job passes only by an exception, and that ends within 14 days.",
    .example = "exceptions: [{users: [alice], rules: [policy/resources], reason: a deadline, until: TOMORROW}]",
    .fix = "Have the exception renewed, or meet the rule by then."};

constexpr RuleInfo kUncheckedRule{
    .id = "gate/unchecked",
    .severity = Severity::kWarning,
    .why =
        "A policy's requirement depends on a placeholder, on a runtime that is not among the files, or on a value that "
        "a snapshot withholds. The cluster "
        "may refuse the job, so --strict does.",
    .example = "jobgate lint --policy policy.yaml trainjob.yaml  # without its runtime",
    .fix = "Lint the job once it is filled in, and together with its runtime, --cluster or --snapshot."};

RuleInfos FixedRules() {
  RuleInfos rules = {&kTooLargeRule,      &kSyntaxRule, &kNearMissRule, &kPlaceholderRule,
                     &kIgnoreCommentRule, &kMarkedRule, &kScaleRule,    &kClaimedExceptionRule};
  for (const QueueSystem* system : QueueSystems()) {
    if (system->info().gate_rule != nullptr) rules.push_back(system->info().gate_rule);
  }
  return rules;
}

}  // namespace jobgate
