#include "cli/common/commands.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "base/failure.h"
#include "base/text.h"
#include "cel/print.h"
#include "cli/common/lint_flags.h"
#include "lint/input/file_context.h"
#include "policy/job_model.h"

namespace jobgate {
namespace {

struct EvalArguments {
  LintFlags flags;
  std::string expression;
  std::vector<std::string> paths;
};

struct EvalSubject {
  const Input* file;
  const Kind* kind;  // Null for an object that is no job.
  Result result;
};

struct EvalLine {
  std::string label;
  std::string value;
  bool holds = true;
};

cel::Expression CompileForEval(const std::string& source, std::span<const cel::Variable> variables) {
  try {
    return {source, variables};
  } catch (const Failure& failure) {
    throw Failure(fmt::format("in the expression, {}", failure.what()));
  }
}

CustomRule::Target TargetOf(const cel::Expression& expression) {
  if (expression.Reads(kContainerVariable)) return CustomRule::Target::kContainer;
  return expression.Reads(kRoleVariable) || expression.Reads(kPodVariable) ? CustomRule::Target::kRole
                                                                           : CustomRule::Target::kObject;
}

EvalLine LineFor(std::string label, const cel::Value& value) {
  return {std::move(label), value.is_error() ? "error: " + Printable(value.text()) : cel::Print(value),
          !value.is_error() && !value.is_false()};
}

// The jobs in the files; or, if there are none, whatever objects they hold.
std::vector<EvalSubject> FindSubjects(const Inputs& inputs, const LintOptions& options, const Context& cluster,
                                      const FileIndex& index) {
  std::vector<EvalSubject> subjects;
  const Catalog& catalog = *options.settings.catalog;
  for (const Input& input : inputs.files) {
    for (Result& result : LintFile(input, options, cluster, &index)) {
      if (!result.object.is_object() && result.failed()) {
        throw Failure(fmt::format("{}:{} cannot be read; jobgate lint says why", Printable(input.name()), result.line));
      }
      const Kind* kind = catalog.Find(result.api_version, result.kind);
      for (const Kind* other : catalog.kinds()) {
        if (!other->info().is_kubernetes_object && other->info().kind == result.kind) kind = other;
      }
      if (result.object.is_object()) subjects.push_back({&input, kind, std::move(result)});
    }
  }
  const auto is_job = [](const EvalSubject& subject) { return subject.kind != nullptr && subject.kind->info().is_job; };
  if (std::ranges::any_of(subjects, is_job)) std::erase_if(subjects, std::not_fn(is_job));
  if (subjects.empty()) throw Failure("no job found, so nothing was evaluated");
  return subjects;
}

void EvaluateOn(const cel::Expression& expression, const EvalSubject& subject, const LintOptions& options,
                const Context& context, bool names_job, std::vector<EvalLine>& lines) {
  const Result& result = subject.result;
  const Json object = result.patch.is_array() ? result.object.patch(result.patch) : result.object;
  const Tree tree(object);
  const std::string& namespace_name = result.namespace_name.empty() ? options.namespace_name : result.namespace_name;
  const Workload job = subject.kind != nullptr ? subject.kind->Read(tree.root(), namespace_name, context)
                                               : Workload(tree.root(), namespace_name, context);
  if (!job.unchecked.empty()) fmt::print(stderr, "jobgate: {}: {}\n", result.title(), Printable(job.unchecked));
  const Json& labels = options.settings.namespace_labels;
  const JobNamespace job_namespace(namespace_name, context, labels.is_null() ? nullptr : &labels);
  JobModel model(job, {.kind = result.kind, .user = &options.user, .job_namespace = &job_namespace});
  model.ForEachTarget(TargetOf(expression), [&](const RuleTarget& target) {
    std::vector<std::string> label;
    if (names_job) label.push_back(result.title());
    if (target.role != nullptr) label.push_back("role " + target.role->name);
    if (target.container != nullptr) label.push_back(fmt::format("container {}", target.container->name));
    cel::Evaluation evaluation;
    lines.push_back(LineFor(Join(label, ", "), model.Evaluate(expression, target, evaluation)));
    if (model.reads().unknown_namespace)
      lines.back() = {lines.back().label, "error: the namespace's labels are not known; add --namespace-labels", false};
    return true;
  });
}

int RunEval(EvalArguments& arguments) {
  std::vector<EvalLine> lines;
  const cel::Expression expression = CompileForEval(arguments.expression, VariablesOf(CustomRule::Target::kContainer));
  if (arguments.paths.empty()) {
    for (size_t variable = 0; variable < kVariableCount; ++variable) {
      if (expression.Reads(variable)) throw Failure("the expression is about a job; name a file that holds one");
    }
    cel::Evaluation evaluation;
    lines.push_back(LineFor("", expression.Evaluate({}, evaluation)));
  } else {
    LintOptions options = arguments.flags.Load();
    options.keep_objects = true;
    const Inputs inputs = FindInputs(arguments.paths);
    if (!inputs.troubles.empty()) throw Failure(Join(inputs.troubles, "\n"));
    const EmptyContext nothing;
    const Context& cluster = options.cluster ? *options.cluster : nothing;
    const FileIndex index(inputs.files, options.namespace_name, *options.settings.catalog);
    const std::vector<EvalSubject> subjects = FindSubjects(inputs, options, cluster, index);
    for (const EvalSubject& subject : subjects) {
      EvaluateOn(expression, subject, options, FileContext(index, *subject.file, cluster), subjects.size() > 1, lines);
    }
  }
  for (const EvalLine& line : lines)
    fmt::print("{}{}{}\n", Printable(line.label), line.label.empty() ? "" : ": ", line.value);
  return std::ranges::all_of(lines, &EvalLine::holds) ? kExitOk : kExitRefused;
}

}  // namespace

void AddEvalCommand(CLI::App& policy, int& exit_code) {
  const auto arguments = std::make_shared<EvalArguments>();
  CLI::App& command =
      *policy.add_subcommand("eval", "Print the value of a CEL expression for each job, role or container");
  command
      .add_option("expression", arguments->expression, "CEL, as in a custom rule; put -- before one that starts with -")
      ->type_name("EXPRESSION")
      ->required();
  command.add_option("paths", arguments->paths, "Job files, folders, or - for standard input")->type_name("PATH");
  arguments->flags.AddTo(command);
  command.footer(
      "Examples:\n"
      "  jobgate policy eval 'job.gpus <= 64' job.yaml\n"
      "  jobgate policy eval role.resources trainjob.yaml runtime.yaml\n\n"
      "The job is seen with its defaults. Exits 1 if a value is false or an error, and 2 if it does not compile.");
  command.callback([arguments, &exit_code] { exit_code = RunEval(*arguments); });
}

}  // namespace jobgate
