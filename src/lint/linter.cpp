#include "lint/linter.h"

#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "base/text.h"
#include "document/edits.h"
#include "engine/catalog.h"
#include "engine/fixed_rules.h"
#include "job/kind/kind.h"
#include "job/kind/selection.h"
#include "lint/input/file_context.h"
#include "lint/input/objects.h"
#include "lint/linted_text.h"
#include "lint/locator.h"
#include "lint/templates/variables.h"

namespace jobgate {
namespace {

std::vector<Finding> RepeatedKeysUnder(const SourceDocument& document, const Path& prefix) {
  std::vector<Finding> findings;
  for (const RepeatedKey& key : document.repeated_keys) {
    if (!key.path.StartsWith(prefix)) continue;
    const auto& steps = key.path.steps();
    if (key.path == Path{"apiVersion"}) {
      return {{.rule = std::string(kRepeatedKeyRule.id),
               .severity = Severity::kWarning,
               .path = key.path,
               .message =
                   fmt::format("apiVersion is on line {} and again on line {}, so the second object replaces the first",
                               key.first.line, key.second.line),
               .fix = fmt::format("put a line with --- above line {}", key.second.line)}};
    }
    findings.push_back(
        {.rule = std::string(kRepeatedKeyRule.id),
         .severity = Severity::kWarning,
         .path = Path(std::vector<Path::Step>(steps.begin() + std::ssize(prefix.steps()), steps.end())),
         .message = fmt::format("{} is on line {} and again on line {}, and only the last counts",
                                Quote(std::get<std::string>(steps.back())), key.first.line, key.second.line),
         .fix = "merge the two, or remove one"});
  }
  return findings;
}

// The items of a PyTorchJobList need not say what they are.
void TakeKindFromList(const SourceDocument& list, Result& item) {
  const Tree tree(list.value);
  const std::string_view kind = tree.root()["kind"].text();
  item.api_version = tree.root()["apiVersion"].text();
  item.kind = kind.substr(0, kind.rfind("List"));
}

// Finds the names in fields such as containerName and primaryContainerName, and in the keys of containers' annotations.
void FindContainerReferences(const Field& field, std::set<std::string_view>& names) {
  for (const auto [key, value] : field.members()) {
    const std::string lower = Lower(key);
    if (lower.find("container") != std::string::npos && !lower.ends_with("containers")) {
      names.insert({value.text(), key.substr(key.rfind('/') + 1)});
    }
    FindContainerReferences(value, names);
  }
  for (const Field item : field.items()) FindContainerReferences(item, names);
}

// Renaming a container is the one right answer only while nothing else uses its name.
void DropRenamesOfUsedContainers(const Field& object, std::span<Result> results) {
  std::optional<std::set<std::string_view>> used;
  for (Result& result : results) {
    for (LocatedFinding& located : result.findings) {
      std::optional<FieldEdit>& edit = located.finding.edit;
      if (!edit || edit->action != FieldEdit::Action::kSet || !edit->from.is_string()) continue;
      const Path& path = located.finding.path;
      const Path list = path.parent().parent();
      if (path != path.parent() / "name" || list != list.parent() / "containers") continue;
      if (!used) FindContainerReferences(object, used.emplace());
      if (used->contains(edit->from.get_ref<const std::string&>())) edit.reset();
    }
  }
}

// What holds for the objects inside a wrapper, such as a Katib Experiment. Empty for any other object.
struct Enclosure {
  std::string title;
  std::string namespace_name;
  std::vector<std::string_view> parameter_starts;
  std::string generate_name;
};

// Lints the Kubernetes objects of a text.
class ObjectLinter {
 public:
  // Borrows all three. `context` has the text's own file in front of `neighbours`.
  ObjectLinter(LintedText& text, const Context& context, FileContext& neighbours)
      : text_(text),
        input_(text.input()),
        options_(text.options()),
        context_(context),
        neighbours_(neighbours),
        locator_(text.text(), Dialect::kKubectl) {}

  std::vector<Result> Lint(const Enclosure& enclosure) {
    for (const SourceDocument& document : text_.documents()) {
      const bool may_be_rendered = input_.piped && enclosure.title.empty();
      if (document.error) {
        Result& result = results_.emplace_back(Result{.file = input_.name(), .line = document.line});
        text_.JudgeBroken(document, MentionsKnownKind(*options_.settings.catalog, document.text), locator_, result);
        if (may_be_rendered) result.rendered_from = FindRenderedFrom(document, {});
        continue;
      }
      const Tree tree(document.value);
      ForEachObject(tree.root(), [&](const Field& object) {
        const size_t first = results_.size();
        LintObject(document, object, enclosure);
        const std::span<Result> added = std::span(results_).subspan(first);
        DropRenamesOfUsedContainers(object, added);
        if (options_.keep_objects) added.front().object = object.ToJson();
        if (!may_be_rendered) return;
        for (Result& result : added) {
          result.rendered_from = FindRenderedFrom(document, object);
        }
      });
    }
    return std::move(results_);
  }

 private:
  // Adds at least one result.
  void LintObject(const SourceDocument& document, const Field& object, const Enclosure& enclosure) {
    const Path prefix = object.path();
    const Field metadata = object["metadata"];
    Result result{.file = input_.name(),
                  .line = prefix.empty() ? document.line : locator_.Find(document, prefix).line,
                  .api_version = std::string(object["apiVersion"].text()),
                  .kind = std::string(object["kind"].text()),
                  .namespace_name = std::string(metadata["namespace"].text()),
                  .name = std::string(metadata[metadata["name"] ? "name" : "generateName"].text()),
                  .within = enclosure.title};
    const bool is_list_item = !prefix.empty() && enclosure.title.empty();
    if (is_list_item && result.api_version.empty() && result.kind.empty()) TakeKindFromList(document, result);

    if (const Kind* kind = options_.settings.catalog->Find(result.api_version, result.kind)) {
      const std::string where = kind->info().is_training ? "" : NamespaceOf(result, enclosure);
      const NamingContext named(context_, AcceleratorNamesOf(options_.settings.policies));
      if (kind->info().is_training || IsSelected(kind->info(), kind->Read(object, where, named)))
        LintJob(*kind, document, object, enclosure, result);
    } else if (LintWrapper(document, object, enclosure, result)) {
      return;
    } else {
      LintUnknown(document, object, result);
    }
    results_.push_back(std::move(result));
  }

  // A namespace that is a placeholder is as good as none.
  std::string NamespaceOf(const Result& result, const Enclosure& enclosure) const {
    if (!result.namespace_name.empty() && FindVariables(result.namespace_name).empty()) return result.namespace_name;
    return enclosure.namespace_name.empty() ? input_.NamespaceOr(options_.namespace_name) : enclosure.namespace_name;
  }

  void LintJob(const Kind& kind, const SourceDocument& document, const Field& object, const Enclosure& enclosure,
               Result& result) {
    if (kind.info().namespaced) result.namespace_name = NamespaceOf(result, enclosure);
    if (CountValues(object.cell()) > kMaxValues || HasTooManyRoles(object)) {
      return locator_.AttachError(
          {{result.line, 1},
           fmt::format("the object holds more than {} values, or more than {} roles or tasks", kMaxValues, kMaxRoles),
           "split the job, or move its data to a file"},
          result);
    }
    Edits named(object.cell());
    if (!enclosure.generate_name.empty()) {
      named.Remove({"metadata", "name"});
      named.Set({"metadata", "generateName"}, enclosure.generate_name);
    }
    const Document judged = named.result();
    const Path prefix = object.path();
    text_.Judge(
        {.request = {.kind = &kind,
                     .object = judged.get(),
                     .namespace_name = result.namespace_name,
                     .user = options_.user,
                     .from_file = true,
                     .reader_findings = RepeatedKeysUnder(document, prefix)},
         .document = &document,
         .prefix = prefix,
         .parameter_starts = enclosure.parameter_starts},
        [this](const Request& request) { return StrictestReview(request); }, context_, locator_, result);
  }

  // The jobs inside a wrapper stand in its place. Returns false, and adds no result, if it holds none.
  bool LintWrapper(const SourceDocument& document, const Field& wrapper, const Enclosure& outer, const Result& own) {
    const size_t start = results_.size();
    for (const EmbeddedObject& embedded : FindEmbeddedObjects(wrapper)) {
      Enclosure enclosure{own.title(), NamespaceOf(own, outer), outer.parameter_starts, embedded.generate_name};
      if (!embedded.parameter_start.empty()) enclosure.parameter_starts.push_back(embedded.parameter_start);
      const size_t first = results_.size();
      if (embedded.manifest.is_string()) {
        LintManifestText(document, embedded.manifest, enclosure);
      } else {
        LintObject(document, embedded.manifest, enclosure);
      }
      for (Result& result : std::span(results_).subspan(first)) StartPathsAt(wrapper, embedded, document, result);
    }
    const auto is_no_job = [](const Result& result) { return !result.judged() && !result.is_template; };
    results_.erase(std::remove_if(results_.begin() + static_cast<ptrdiff_t>(start), results_.end(), is_no_job),
                   results_.end());
    return results_.size() > start;
  }

  void StartPathsAt(const Field& wrapper, const EmbeddedObject& embedded, const SourceDocument& document,
                    Result& result) {
    const Path prefix = wrapper.path();
    std::vector<Path::Step> steps = embedded.manifest.path().steps();
    steps.erase(steps.begin(), steps.begin() + std::ssize(prefix.steps()));
    for (LocatedFinding& located : result.findings) {
      Path& path = located.finding.path;
      if (embedded.generate_name.empty() || path != Path{"metadata", "generateName"}) {
        path = Path(steps) / path;
        continue;
      }
      // The job is named after its wrapper.
      path = {"metadata", "name"};
      located.position = locator_.Find(document, prefix / path);
      locator_.AddExcerpt(located);
    }
    result.SortFindings();
    result.patch = nullptr;
    if (result.editable) result.editable->object = prefix;
  }

  // The lines of a literal block are the file's own, but for their indentation. Any other string has only its key.
  void LintManifestText(const SourceDocument& document, const Field& manifest, const Enclosure& enclosure) {
    LintedText inner(std::string(manifest.text()), input_, options_, enclosure.parameter_starts);
    const TextIndex inner_lines(manifest.text());
    const Position key = locator_.Find(document, manifest.path());
    const auto in_file = [&](Position at) {
      const std::string_view line = inner_lines.Line(at.line);
      std::string written(locator_.Line(key.line + at.line));
      Unmask(written);
      if (line.empty() || !written.ends_with(line)) return key;
      return Position{key.line + at.line, at.column + static_cast<int>(written.size() - line.size()), at.width};
    };
    for (Result& result : ObjectLinter(inner, context_, neighbours_).Lint(enclosure)) {
      result.line = in_file({result.line, 1}).line;
      for (LocatedFinding& located : result.findings) located.position = in_file(located.position);
      result.editable.reset();
      result.object = nullptr;
      results_.push_back(std::move(result));
    }
  }

  // Where files are equally near and disagree, either may be the one that is applied last.
  Verdict StrictestReview(const Request& request) {
    constexpr size_t kMostTries = 16;
    std::optional<Verdict> strictest;
    for (size_t choice = 0, ties = 1; choice < std::min(ties, kMostTries); ++choice) {
      neighbours_.BreakTies(choice);
      Verdict verdict = Review(request, options_.settings, context_);
      const FileContext::Conflicts conflicts = neighbours_.TakeConflicts();
      ties = std::max(ties, conflicts.ties);
      for (const std::string& note : conflicts.notes) verdict.AddUnchecked(note);
      const auto strictness = [](const Verdict& one) { return std::pair(one.decision, one.findings.size()); };
      if (!strictest || strictness(verdict) > strictness(*strictest)) strictest = std::move(verdict);
    }
    return std::move(strictest).value_or(Verdict());
  }

  void LintUnknown(const SourceDocument& document, const Field& object, Result& result) {
    if (options_.served.contains(result.api_version + " " + result.kind)) {
      result.unchecked = "jobgate has no rules for this version";
    } else if (std::optional<Finding> near_miss = FindNearMiss(*options_.settings.catalog, object)) {
      const bool is_open = !FindVariables(result.api_version + " " + result.kind).empty();
      result.is_template = is_open && (!input_.named || options_.allow_placeholders || !result.within.empty());
      if (result.is_template) return;
      result.decision = Decision::kDeny;
      locator_.Attach({std::move(*near_miss)}, document, object.path(), result);
      if (text_.masked()) result.editable.reset();
    }
  }

  LintedText& text_;
  const Input& input_;
  const LintOptions& options_;
  const Context& context_;
  FileContext& neighbours_;
  Locator locator_;
  std::vector<Result> results_;
};

}  // namespace

void RecordVerdict(const Verdict& verdict, const LintOptions& options, Result& result) {
  const auto is_shown = [](const Finding& finding) { return finding.action != Action::kAudit; };
  const bool too_strict =
      options.strict && verdict.decision == Decision::kAllow && std::ranges::any_of(verdict.findings, is_shown);
  result.decision = too_strict ? Decision::kDeny : verdict.decision;
  result.omitted = verdict.omitted;
  result.unchecked = Printable(verdict.unchecked);
  result.unapplied = Printable(verdict.unapplied);
  if (options.keep_objects) result.patch = verdict.patch.ToJson();
}

std::vector<Result> LintFile(const Input& input, const LintOptions& options, const Context& outer,
                             const FileIndex* others) {
  const Catalog& catalog = *options.settings.catalog;
  LintedText text(input.Read(), input, options);
  const FileIndex none({}, {}, catalog);
  FileContext neighbours(others != nullptr ? *others : none, input, outer);
  const FileIndex own_index({&input, 1}, options.namespace_name, catalog);
  const FileContext context(own_index, input, neighbours);

  std::vector<Result> tasks = LintOwnFormats(text, neighbours);
  std::vector<Result> results = ObjectLinter(text, context, neighbours).Lint({});
  if (!tasks.empty()) {
    std::ranges::move(tasks, std::back_inserter(results));
    std::ranges::stable_sort(results, {}, &Result::line);
  }
  if (options.ignore_comments) ApplyIgnoreComments(text.text(), options, results);
  if (input.piped) MoveToSourceFiles(options.rendered_from, results);
  return results;
}

}  // namespace jobgate
