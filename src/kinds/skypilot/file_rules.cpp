#include "kinds/skypilot/file_rules.h"

#include <re2/re2.h>

#include "kinds/skypilot/rules.h"

namespace jobgate::skypilot {
namespace {

constexpr Rule kFileRules[] = {
    {{.id = "skypilot/repeated-key",
      .why = "SkyPilot refuses a file with a repeated key. Releases before April 2026 silently dropped the first.",
      .example = "resources: {cpus: 4}\nresources: {memory: 16}",
      .fix = "Merge the two, or remove one."}},
    {{.id = "skypilot/unquoted-value",
      .severity = Severity::kWarning,
      .why = "SkyPilot reads an unquoted value as a number or a boolean and prints it anew: 3.10 becomes 3.1, and no "
             "False.",
      .example = "envs:\n  CUDA_VERSION: 12.10",
      .fix = "Put the value in quotes."}},
    {{.id = "skypilot/pipeline",
      .why =
          "A pipeline's header holds only its name. A job group's names jobs that exist, each with a name of its own.",
      .example = "name: rollout\nexecution: parallel\nprimary_tasks: [trainer]\n---\nname: learner\nrun: ./learn",
      .fix = "Give each job a name, and use those names in the header."}},
};
enum FileRule { kRepeatedKey, kUnquotedValue, kPipeline };

// Whether the job gets a value that means something else than what was written. 1.0e-4 as 0.0001 does not.
bool ChangesMeaning(const Field& value, std::string_view written) {
  static const RE2 kVersion(R"(\d+\.\d+0)");
  if (value.boolean().has_value()) return !Contains({"true", "false"}, Lower(written));
  if (value.cell().is_integer()) return written != ScalarText(value) && written.find('_') == std::string::npos;
  return value.is_number() && (RE2::FullMatch(written, kVersion) || written.find(':') != std::string::npos);
}

void CheckGroupName(const Field& name, std::string_view what, Findings& out) {
  static const RE2 kName(R"([\pL\pN_-]+)");
  if (RE2::FullMatch(name.text(), kName)) return;
  out.Error(name, fmt::format(R"(the name of {} must be letters, digits, "-" and "_", not {})", what, Show(name)),
            "set a name such as trainer");
}

void CheckDelay(const Field& delay, Findings& out) {
  static const RE2 kDuration("(?i)[0-9]+[smhdw]?");
  if (RE2::FullMatch(ScalarText(delay), kDuration)) return;
  out.Error(delay, fmt::format("{} is not a delay", Show(delay)), "write a time such as 30s or 5m");
}

}  // namespace

RuleTable FileRules() { return kFileRules; }

void CheckSpelling(const SourceDocument& document, Findings& out) {
  out.Begin(kFileRules[kRepeatedKey]);
  for (const RepeatedKey& key : document.repeated_keys) {
    out.Add(Severity::kError, {key.path},
            fmt::format("this key is also on line {}, which SkyPilot refuses", key.first.line),
            "merge the two, or remove one");
  }
  out.Begin(kFileRules[kUnquotedValue]);
  const Tree tree(document.value);
  for (const char* map : {"envs", "secrets"}) {
    for (const auto [name, value] : tree.root()[map].members()) {
      if (value.is_string()) continue;
      const std::string_view spelling = document.syntax.Spelling(Path{map} / name);
      if (!ChangesMeaning(value, spelling)) continue;
      out.Warn(value,
               map == std::string_view("secrets")
                   ? "this secret is not read as text, and reaches the job changed"
                   : fmt::format("{} reaches the job as {}", Shorten(spelling, 60), ScalarText(value)),
               "put it in quotes")
          .edit = {FieldEdit::Action::kQuote, value.ToJson()};
    }
  }
}

Pipeline::Pipeline(const Cell* header, std::vector<const Cell*> tasks) : header_(header), tasks_(std::move(tasks)) {
  is_group_ = header_ != nullptr && Tree(*header_).root()["execution"].text() == "parallel";
  for (size_t i = 0; i < tasks_.size(); ++i) first_with_name_.emplace(Tree(*tasks_[i]).root()["name"].text(), i);
}

void Pipeline::CheckHeader(Findings& out) const {
  static constexpr std::string_view kModes[] = {"serial", "parallel"};
  const Tree tree(*header_);
  const Field header = tree.root();
  out.Begin(kFileRules[kPipeline]);
  if (is_group_) return CheckGroupHeader(header, out);
  if (const Field mode = header["execution"]; mode && mode.text() != "serial") {
    out.Error(mode, fmt::format("execution cannot be {}", Show(mode)), SuggestOneOf(mode.text(), kModes));
    return;
  }
  if (!header.contains("name")) out.Error(header["name"], "the pipeline has no name", "set name");
  for (const auto [key, value] : header.members()) {
    if (key == "name" || key == "execution") continue;
    out.Error(value, fmt::format("the header of a pipeline cannot have {}", Quote(key)),
              "move it to a task, or for a job group set execution: parallel");
  }
}

void Pipeline::CheckGroupHeader(const Field& header, Findings& out) const {
  static constexpr std::string_view kKeys[] = {"name", "execution", "primary_tasks", "termination_delay",
                                               "inter_connection"};
  CheckGroupName(header["name"], "a job group", out);
  for (const auto [key, value] : header.members()) {
    if (Contains(kKeys, key)) continue;
    out.Warn(value, fmt::format("SkyPilot ignores {} in the header of a job group", Quote(key)),
             SuggestOneOf(key, kKeys));
  }
  const Field primaries = header["primary_tasks"];
  if (primaries && !primaries.is_array()) {
    out.Error(primaries, fmt::format("primary_tasks must be a list, not {}", Show(primaries)), "write it as [NAME]");
  }
  for (const Field name : primaries.items()) CheckJobName(name, ScalarText(name), out);

  const Field delays = header["termination_delay"];
  if (delays && !delays.is_object()) CheckDelay(delays, out);
  for (const auto [name, delay] : delays.members()) {
    if (name != "default") CheckJobName(delay, name, out);
    CheckDelay(delay, out);
  }
  if (const Field linked = header["inter_connection"]; linked && !linked.boolean().has_value()) {
    out.Error(linked, fmt::format("inter_connection cannot be {}", Show(linked)), "write true or false");
  }
}

void Pipeline::CheckJobName(const Field& at, std::string_view name, Findings& out) const {
  constexpr size_t kMostSuggestions = 20;
  // A job with no name is reported, and may be the one that was meant.
  if (first_with_name_.contains(name) || first_with_name_.contains("")) return;
  std::vector<std::string_view> names;
  for (const auto& [known, index] : first_with_name_) {
    if (names.size() == kMostSuggestions) break;
    names.push_back(known);
  }
  out.Error(at, fmt::format("the group has no job called {}", Quote(name)), SuggestOneOf(name, names));
}

void Pipeline::CheckMember(size_t index, Findings& out) const {
  if (!is_group_) return;
  const Tree tree(*tasks_[index]);
  const Field name = tree.root()["name"];
  out.Begin(kFileRules[kPipeline]);
  CheckGroupName(name, "a job in a group", out);
  if (first_with_name_.at(name.text()) != index) {
    out.Error(name, fmt::format("an earlier job of the group is also called {}", Show(name)), "rename one of them");
  }
}

}  // namespace jobgate::skypilot
