#include "lint/baseline.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "document/credentials.h"
#include "document/failure.h"
#include "document/file.h"
#include "document/text.h"
#include "engine/own_rules.h"
#include "lint/edited_file.h"
#include "lint/inputs.h"
#include "lint/paths.h"

namespace jobgate {
namespace {

constexpr int kBaselineVersion = 1;
// Stands for the findings of an object that were past the limit. Its size is their number.
constexpr std::string_view kOmittedEntry = "omitted";

// A credential should not outlive its removal from the job's file.
bool MayBeSecret(const Identity& identity) {
  const auto is_in = [&](const char* field) { return identity.place.find(field) != std::string::npos; };
  return is_in("env[") || is_in("envs.") || is_in("secrets.") || !FindCredentials(identity.value).empty();
}

// An identity has values as JSON, whose quotes would only be escaped again.
std::string WithSingleQuotes(std::string text) {
  std::ranges::replace(text, '"', '\'');
  return text;
}

bool FailsToParse(const Result& result) {
  return std::ranges::any_of(result.findings,
                             [](const LocatedFinding& located) { return located.finding.rule == kSyntaxRule.id; });
}

std::string SpellSize(double size) {
  return std::trunc(size) == size && std::abs(size) < 1e15 ? fmt::format("{:.0f}", size) : DumpJson(size);
}

}  // namespace

Baseline::Baseline(std::string path)
    : path_(std::move(path)), folder_(std::filesystem::path(WholePath(path_)).parent_path()) {}

Baseline Baseline::Load(const std::string& path) {
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) {
    throw Failure(fmt::format("there is no baseline {}; make it with --write-baseline", Printable(path)));
  }
  Baseline baseline(path);
  baseline.Read(DecodeText(ReadFile(path)));
  return baseline;
}

Baseline Baseline::ToRewrite(const std::string& path) {
  Baseline baseline(path);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return baseline;
  try {
    if (const std::string text = DecodeText(ReadFile(path)); !Trim(text).empty()) baseline.Read(text);
  } catch (const Failure& failure) {
    throw Failure(fmt::format("{}\nit was not overwritten; delete it to start again", failure.what()));
  }
  return baseline;
}

void Baseline::Read(std::string_view text) {
  const Json file = ReadOneDocument(text, path_);
  const Tree tree(file);
  const Node version = tree.root()["version"];
  const Node findings = tree.root()["findings"];
  if (version.integer() > kBaselineVersion) {
    throw Failure(fmt::format("{} is a baseline of version {}, and this jobgate reads only version {}; upgrade jobgate",
                              Printable(path_), Show(version), kBaselineVersion));
  }
  if (version.integer() != kBaselineVersion || !findings.is_array()) {
    throw Failure(fmt::format("{} is not a baseline, which has a version and a list of findings", Printable(path_)));
  }
  for (const Node entry : findings.items()) {
    const auto field = [&](const char* name) { return std::string(entry[name].text()); };
    const Key key{field("file"), field("object"), field("rule"), field("policy"), field("place"), field("value")};
    const Node size = entry["size"];
    if (key.file.empty() || key.rule.empty() || (size && !size.json().is_number())) {
      throw Failure(fmt::format("{}: {} needs a file and a rule, and any size must be a number", Printable(path_),
                                entry.path().str()));
    }
    entries_[key].insert(size ? std::optional(size.json().get<double>()) : std::nullopt);
  }
}

// From the baseline's own folder, so that it does not matter where lint is run or the repository is checked out.
std::string Baseline::StoredName(const std::string& file) const {
  if (file == Input{"-"}.name()) return file;
  const std::string name = PathWithin(folder_, file).value_or(PathWithin(".", file).value_or(file));
  // JSON cannot hold other bytes.
  return FindInvalidUtf8(name) == std::string::npos ? name : Printable(name);
}

Baseline::Key Baseline::KeyOf(const std::string& file, const Result& result, const Identity& identity) {
  const bool hidden = !identity.value.empty() && MayBeSecret(identity);
  return {file,
          result.title(),
          identity.rule,
          identity.policy,
          WithSingleQuotes(identity.place),
          hidden ? fmt::format("#{:016x}", HashText(identity.value)) : WithSingleQuotes(identity.value)};
}

void Baseline::Cover(const std::string& file) { covered_.insert(StoredName(file)); }

void Baseline::CoverDeletedFiles(const std::vector<std::string>& folders) {
  std::error_code ignored;
  for (const auto& entry : entries_) {
    const std::string& file = entry.first.file;
    if (covered_.contains(file) || file == Input{"-"}.name()) continue;
    const std::string beside_baseline = std::filesystem::path(folder_) / file;
    if (std::filesystem::exists(beside_baseline, ignored) || std::filesystem::exists(file, ignored)) continue;
    const auto held_it = [&](const std::string& folder) {
      const bool is_apart = !PathWithin(folder_, folder) && !PathWithin(folder, folder_);
      return PathWithin(folder, is_apart ? file : beside_baseline).has_value();
    };
    if (std::ranges::any_of(folders, held_it)) covered_.insert(file);
  }
}

bool Baseline::TakeEntry(const Key& key, std::optional<double> size) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return false;
  const auto no_smaller = found->second.lower_bound(size);
  if (no_smaller != found->second.end()) {
    found->second.erase(no_smaller);
    return true;
  }
  // It has grown, so it is new; but the old one has not been mended either.
  if (!found->second.empty()) ++grown_[key];
  return false;
}

void Baseline::Apply(Result& result, bool strict) {
  if (!result.judged()) return;
  const std::string file = StoredName(result.file);
  covered_.insert(file);
  if (FailsToParse(result)) unparsed_.insert(file);
  const Key omitted = KeyOf(file, result, {std::string(kOmittedEntry)});
  if (result.omitted > 0 && TakeEntry(omitted, static_cast<double>(result.omitted))) result.omitted = 0;
  result.Suppress(strict, [&](const LocatedFinding& located) -> std::optional<Suppression> {
    if (!TakeEntry(KeyOf(file, result, located.identity), located.finding.magnitude)) return std::nullopt;
    return Suppression{Suppression::By::kBaseline};
  });
}

bool Baseline::WasLookedFor(const Key& key) const {
  return covered_.contains(key.file) && (key.rule == kSyntaxRule.id || !unparsed_.contains(key.file));
}

int64_t Baseline::CountMended() const {
  int64_t mended = 0;
  for (const auto& [key, sizes] : entries_) {
    if (!WasLookedFor(key)) continue;
    const auto grown = grown_.find(key);
    mended += std::max<int64_t>(std::ssize(sizes) - (grown == grown_.end() ? 0 : grown->second), 0);
  }
  return mended;
}

void Baseline::Record(const Result& result) {
  if (!result.judged()) return;
  const std::string file = StoredName(result.file);
  covered_.insert(file);
  if (FailsToParse(result)) unparsed_.insert(file);
  for (const LocatedFinding& located : result.findings) {
    recorded_[KeyOf(file, result, located.identity)].insert(located.finding.magnitude);
  }
  if (result.omitted == 0) return;
  recorded_[KeyOf(file, result, {std::string(kOmittedEntry)})].insert(static_cast<double>(result.omitted));
}

int64_t Baseline::Write() const {
  Entries all = recorded_;
  for (const auto& entry : entries_) {
    if (!WasLookedFor(entry.first)) all.insert(entry);
  }
  // A line for each finding, so that a diff shows which came and which went.
  std::vector<std::string> lines;
  for (const auto& [key, sizes] : all) {
    const std::pair<const char*, const std::string&> fields[] = {{"file", key.file},   {"object", key.object},
                                                                 {"rule", key.rule},   {"policy", key.policy},
                                                                 {"place", key.place}, {"value", key.value}};
    std::vector<std::string> members;
    for (const auto& [name, value] : fields) {
      if (!value.empty()) members.push_back(fmt::format(R"("{}": {})", name, DumpJson(value)));
    }
    for (const std::optional<double>& size : sizes) {
      lines.push_back(
          fmt::format("\n    {{{}{}}}", Join(members, ", "), size ? R"(, "size": )" + SpellSize(*size) : ""));
    }
  }
  ReplaceFile(
      path_, fmt::format("{{\n  \"version\": {},\n  \"findings\": [{}\n  ]\n}}\n", kBaselineVersion, Join(lines, ",")));
  return std::ssize(lines);
}

std::string Baseline::Digest(const std::string& file, const Result& result, const Identity& identity) {
  const Key key = KeyOf(file, result, identity);
  return fmt::format("{:016x}", HashText(DumpJson({key.file, key.object, key.rule, key.policy, key.place, key.value})));
}

}  // namespace jobgate
