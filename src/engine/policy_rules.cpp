#include "engine/fixed_rules.h"

namespace jobgate {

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

}  // namespace jobgate
