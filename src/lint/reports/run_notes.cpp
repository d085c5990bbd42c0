#include "lint/reports/run_notes.h"

#include <algorithm>

#include "base/text.h"
#include "policy/load.h"

namespace jobgate {
namespace {

template <typename Strings>
std::string ListAll(const Strings& strings) {
  return ListOf(std::vector<std::string_view>(strings.begin(), strings.end()), "and");
}

// Writes "1 file (a.yaml)" or "3 files (a.yaml, ...)".
std::string CountExamples(const Examples& examples, std::string_view noun) {
  return fmt::format("{} ({}{})", Count(examples.count, noun), Printable(examples.first),
                     examples.count > 1 ? ", ..." : "");
}

}  // namespace

void RunNotes::AddFile(const std::vector<Result>& results) {
  if (std::ranges::any_of(results, &Result::is_template)) other_templates_.Add(results[0].file);
  for (const Result& result : results) {
    for (const int line : result.unused_ignores) unused_ignores_.Add(fmt::format("{}:{}", result.file, line));
    if (!result.placeholders.empty()) {
      with_placeholders_.Add(fmt::format("{} in {}", Shorten(result.placeholders[0], 60), result.file));
    }
    if (const auto& source = result.rendered_from; source && source->is_ambiguous && !result.findings.empty())
      ambiguous_sources_.Add(result.file);
    const auto& policies = result.policies;
    if (!policies) continue;
    matched_policies_.insert(policies->begin(), policies->end());
    if (result.namespace_name.empty()) continue;
    namespaces_.insert(result.namespace_name);
    if (policies->empty() && result.unapplied.empty()) {
      without_policy_.Add(fmt::format("{} in the namespace {}", result.title(), result.namespace_name));
    }
  }
}

void RunNotes::NoteLeftOut(std::vector<Note>& notes) const {
  std::vector<std::string> templates;
  if (left_out_.chart_templates.count > 0)
    templates.push_back(CountExamples(left_out_.chart_templates, "Helm template"));
  if (other_templates_.count > 0) templates.push_back(CountExamples(other_templates_, "unrendered template"));
  if (!templates.empty()) {
    const std::string chart = left_out_.first_chart.empty() ? "CHART" : Printable(left_out_.first_chart);
    notes.push_back(
        {fmt::format("left out {}; lint what they render, as in: {} | jobgate lint -", Join(templates, " and "),
                     left_out_.chart_templates.count > 0 ? "helm template " + chart : "YOUR-RENDERER")});
  }
  if (left_out_.patches.count > 0) {
    notes.push_back({fmt::format("left out {}; lint the result, as in: kustomize build FOLDER | jobgate lint -",
                                 CountExamples(left_out_.patches, "Kustomize patch file"))});
  }
  if (left_out_.unread_templates.count > 0) {
    std::string flags;
    for (const std::string& ending : left_out_.unread_endings) flags += fmt::format(" --include '*{}'", ending);
    notes.push_back({fmt::format("did not read {}; to lint such files, add{}",
                                 CountExamples(left_out_.unread_templates, "template file"), flags)});
  }
}

void RunNotes::NotePolicies(std::vector<Note>& notes) const {
  std::vector<const Policy*> idle;
  std::vector<std::string_view> names;
  for (const Policy& policy : policies_->policies) {
    for (std::string& idle_cap : FindIdleCaps(policy)) notes.push_back({std::move(idle_cap), true});
    if (matched_policies_.contains(policy.name)) continue;
    idle.push_back(&policy);
    names.emplace_back(policy.name);
  }
  // A policy for other teams or kinds is no cause for doubt, as long as each job has one.
  if (!idle.empty() && without_policy_.count > 0) {
    std::string text = idle.size() == 1 ? fmt::format("policy {} matches no job", ListAll(names))
                                        : fmt::format("the policies {} match no job", ListAll(names));
    const Policy& first = *idle[0];
    if (idle.size() == 1 && !first.kinds.empty()) text += "; it is for the kinds " + ListAll(first.kinds);
    if (idle.size() == 1 && !first.namespaces.empty())
      text += "; it is for the namespaces " + ListAll(first.namespaces);
    const auto names_namespaces = [](const Policy* policy) { return !policy->namespaces.empty(); };
    if (!namespaces_.empty() && std::ranges::any_of(idle, names_namespaces)) {
      text +=
          fmt::format("; the jobs are in {}, and --namespace sets that for those that name none", ListAll(namespaces_));
    }
    notes.push_back({std::move(text), true});
  }
  if (without_policy_.count > 0 && !matched_policies_.empty()) {
    notes.push_back({"no policy matches " + CountExamples(without_policy_, "job")});
  }
}

std::vector<Note> RunNotes::Finish() const {
  std::vector<Note> notes;
  NoteLeftOut(notes);
  if (with_placeholders_.count > 0) {
    notes.push_back({fmt::format("the values of placeholders were not checked in {}; everything else was checked",
                                 CountExamples(with_placeholders_, "job"))});
  }
  if (unused_ignores_.count > 0) {
    notes.push_back({"no finding matches " + CountExamples(unused_ignores_, "ignore comment")});
  }
  if (ambiguous_sources_.count > 0) {
    notes.push_back({fmt::format(
        "several folders here could be the source of {}; for true paths and lines, name it with --rendered-from",
        Printable(ambiguous_sources_.first))});
  }
  if (policies_ != nullptr) NotePolicies(notes);
  return notes;
}

}  // namespace jobgate
