#include "lint/reports/baseline.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/encoding.h"
#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "engine/fixed_rules.h"
#include "lint/input/inputs.h"

namespace jobgate {
namespace {

constexpr int kBaselineVersion = 2;
// Stands for the findings of an object that were past the limit. Its size is their number.
constexpr std::string_view kOmittedEntry = "omitted";

// Makes one finding that stands for those past the limit.
LocatedFinding OmittedOf(const Result& result) {
  return {.finding = {.magnitude = static_cast<double>(result.omitted)}, .identity = {std::string(kOmittedEntry)}};
}

std::string HashOf(const std::vector<std::string>& parts) {
  constexpr size_t kDigits = 32;
  std::string text;
  for (const std::string& part : parts) text += fmt::format("{}:{}", part.size(), part);
  return Sha256(text).substr(0, kDigits);
}

// Valid names are kept, to show whose entry it is. Any other text is hashed, since it could hold a credential.
std::string NamesOrHash(const std::string& text) {
  static const RE2 kNames(R"([a-z0-9.-]*|\w+( [a-z0-9.-]+)?( in \w+ [a-z0-9.-]+)?( with [\w:.-]+)?)");
  return RE2::FullMatch(text, kNames) ? text : "#" + HashOf({text});
}

// Version 1 spelt out a finding's place and its value, or a short hash of a value that looked like a credential.
struct Version1Spelling {
  explicit Version1Spelling(const LocatedFinding& located)
      : place(located.identity.place + (located.finding.inputs ? located.finding.inputs->last_value : "")),
        value(located.identity.value),
        hidden_value(value.empty() ? "" : fmt::format("#{:016x}", HashText(value))) {
    for (std::string* text : {&place, &value}) std::ranges::replace(*text, '"', '\'');
  }

  std::string place;
  std::string value;
  std::string hidden_value;
};

// An entry of version 1 keeps this id until a run that covers it writes the baseline again.
std::string Version1Id(const std::string& object, const std::string& rule, const std::string& place,
                       const std::string& value) {
  return "v1-" + HashOf({object, rule, place, value});
}

std::string IdOf(const Result& result, const Identity& identity) {
  return HashOf({result.title(), identity.rule, identity.place, identity.value, identity.inputs});
}

// Returns nothing unless `size` is absent, a number or a list of numbers.
std::optional<std::vector<double>> ReadSizeList(const Field& size) {
  if (size.is_number()) return std::vector{size.cell().number()};
  if (size && !size.is_array()) return std::nullopt;
  std::vector<double> sizes;
  for (const Field each : size.items()) {
    if (!each.is_number()) return std::nullopt;
    sizes.push_back(each.cell().number());
  }
  return sizes;
}

std::optional<Sizes> ReadSizes(const Field& entry) {
  const std::optional<std::vector<double>> whole = ReadSizeList(entry["size"]);
  if (!whole || (entry["parts"] && !entry["parts"].is_object())) return std::nullopt;
  Sizes sizes{.whole = *whole};
  for (const auto [id, size] : entry["parts"].members()) {
    const std::optional<std::vector<double>> part = ReadSizeList(size);
    if (!part) return std::nullopt;
    sizes.parts.emplace(id, *part);
  }
  return sizes;
}

bool FailsToParse(const Result& result) {
  return std::ranges::any_of(result.findings,
                             [](const LocatedFinding& located) { return located.finding.rule == kSyntaxRule.id; });
}

std::string SpellSize(double size) {
  return std::trunc(size) == size && std::abs(size) < 1e15 ? fmt::format("{:.0f}", size) : DumpJson(size);
}

std::string SpellSizeList(const std::vector<double>& sizes) {
  std::vector<std::string> each;
  std::ranges::transform(sizes, std::back_inserter(each), SpellSize);
  return each.size() == 1 ? each[0] : "[" + Join(each, ", ") + "]";
}

std::string SpellSizes(const Sizes& sizes) {
  std::vector<std::string> parts;
  parts.reserve(sizes.parts.size());
  for (const auto& [id, part] : sizes.parts) parts.push_back(DumpJson(id) + ": " + SpellSizeList(part));
  return (sizes.whole.empty() ? "" : R"(, "size": )" + SpellSizeList(sizes.whole)) +
         (parts.empty() ? "" : fmt::format(R"(, "parts": {{{}}})", Join(parts, ", ")));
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
  const Field version = tree.root()["version"];
  const Field findings = tree.root()["findings"];
  if (version.integer() > kBaselineVersion) {
    throw Failure(
        fmt::format("{} is a baseline of version {}, and this jobgate reads only up to version {}; upgrade jobgate",
                    Printable(path_), Show(version), kBaselineVersion));
  }
  if (version.integer().value_or(0) < 1 || !findings.is_array()) {
    throw Failure(fmt::format("{} is not a baseline, which has a version and a list of findings", Printable(path_)));
  }
  for (const Field entry : findings.items()) {
    const auto field = [&](const char* name) { return std::string(entry[name].text()); };
    Key key{field("file"), field("object"), field("rule"), field("policy"), field("id"), field("namespace")};
    if (version.integer() == 1) {
      key.id = Version1Id(key.object, key.rule, field("place"), field("value"));
      key.object = NamesOrHash(key.object);
    }
    const std::optional<Sizes> sizes = ReadSizes(entry);
    if (key.file.empty() || key.rule.empty() || key.id.empty() || !sizes) {
      throw Failure(fmt::format("{}: {} needs a file{}, and any size must be a number or a list of them",
                                Printable(path_), entry.path().str(),
                                version.integer() == 1 ? " and a rule" : ", a rule and an id"));
    }
    entries_[key].insert(*sizes);
  }
}

// Paths start at the baseline's own folder, so that it does not matter where lint is run or the repository is checked
// out.
std::string Baseline::StoredName(const std::string& file) const {
  if (file == Input{"-"}.name()) return file;
  const std::string name = PathWithin(folder_, file).value_or(PathWithin(".", file).value_or(file));
  // JSON cannot hold other bytes.
  return FindInvalidUtf8(name) == std::string::npos ? name : Printable(name);
}

Baseline::Key Baseline::KeyOf(Key shared, const Result& result, const Identity& identity) {
  shared.rule = identity.rule;
  shared.policy = identity.policy;
  shared.id = IdOf(result, identity);
  return shared;
}

void Baseline::Cover(const std::string& file) {
  if (file == Input{"-"}.name()) {
    piped_.emplace(file, Result().title(), "");
  } else {
    covered_.insert(StoredName(file));
  }
}

Baseline::Key Baseline::Visit(const Result& result) {
  Key shared{.file = StoredName(result.file), .object = NamesOrHash(result.title())};
  if (FailsToParse(result)) unparsed_.insert(shared.file);
  if (covered_.contains(shared.file) && !result.rendered_from) return shared;
  shared.piped_namespace = NamesOrHash(result.namespace_name);
  // An entry of version 1 names no namespace.
  for (const std::string& where : {shared.piped_namespace, std::string()})
    piped_.emplace(shared.file, shared.object, where);
  return shared;
}

void Baseline::CoverDeletedFiles(const std::vector<std::string>& folders) {
  std::error_code ignored;
  for (const auto& entry : entries_) {
    const std::string& file = entry.first.file;
    if (covered_.contains(file) || deleted_.contains(file) || file == Input{"-"}.name()) continue;
    const std::string beside_baseline = std::filesystem::path(folder_) / file;
    if (std::filesystem::exists(beside_baseline, ignored) || std::filesystem::exists(file, ignored)) continue;
    const auto held_it = [&](const std::string& folder) {
      const bool is_apart = !PathWithin(folder_, folder) && !PathWithin(folder, folder_);
      return PathWithin(folder, is_apart ? file : beside_baseline).has_value();
    };
    if (std::ranges::any_of(folders, held_it)) deleted_.insert(file);
  }
}

bool Baseline::TakeEntry(Key key, const Sizes& sizes) {
  auto found = entries_.find(key);
  if (found == entries_.end()) {
    // A finding stays known when its object is given another namespace.
    key.piped_namespace.clear();
    found = entries_.lower_bound(key);
    if (found == entries_.end()) return false;
    key.piped_namespace = found->first.piped_namespace;
    if (found->first != key) return false;
  }
  const auto no_smaller = found->second.lower_bound(Sizes{.whole = sizes.whole});
  if (no_smaller != found->second.end() && IsNoLarger(sizes, *no_smaller)) {
    found->second.erase(no_smaller);
    return true;
  }
  // It has grown, so it is new; but the old one has not been mended either.
  if (!found->second.empty()) ++grown_[key];
  return false;
}

bool Baseline::TakeEntryFor(const Key& shared, const Result& result, const LocatedFinding& located) {
  Key key = KeyOf(shared, result, located.identity);
  if (TakeEntry(key, SizesOf(located.finding))) return true;
  const Version1Spelling spelt(located);
  const std::optional<double>& size = located.finding.magnitude;
  const auto take = [&](const std::string& value) {
    key.id = Version1Id(result.title(), key.rule, spelt.place, value);
    return TakeEntry(key, size ? Sizes{.whole = {*size}} : Sizes());
  };
  return take(spelt.value) || (!spelt.value.empty() && take(spelt.hidden_value));
}

void Baseline::Apply(Result& result, bool strict) {
  if (!result.judged()) return;
  const Key shared = Visit(result);
  if (result.omitted > 0 && TakeEntryFor(shared, result, OmittedOf(result))) result.omitted = 0;
  result.Suppress(strict, [&](const LocatedFinding& located) -> std::optional<Suppression> {
    if (!TakeEntryFor(shared, result, located)) return std::nullopt;
    return Suppression{Suppression::By::kBaseline};
  });
}

bool Baseline::WasLookedFor(const Key& key) const {
  if (key.rule != kSyntaxRule.id && unparsed_.contains(key.file)) return false;
  return deleted_.contains(key.file) || (key.piped_namespace.empty() && covered_.contains(key.file)) ||
         piped_.contains({key.file, key.object, key.piped_namespace});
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
  const Key shared = Visit(result);
  const auto record = [&](const LocatedFinding& located) {
    recorded_[KeyOf(shared, result, located.identity)].insert(SizesOf(located.finding));
  };
  std::ranges::for_each(result.findings, record);
  if (result.omitted > 0) record(OmittedOf(result));
}

int64_t Baseline::Write() const {
  Entries all = recorded_;
  for (const auto& entry : entries_) {
    if (!WasLookedFor(entry.first)) all.insert(entry);
  }
  // Each finding has a line, so that a diff shows which came and which went.
  std::vector<std::string> lines;
  for (const auto& [key, sizes] : all) {
    const std::pair<const char*, const std::string&> fields[] = {
        {"file", key.file}, {"object", key.object}, {"namespace", key.piped_namespace},
        {"rule", key.rule}, {"policy", key.policy}, {"id", key.id}};
    std::vector<std::string> members;
    for (const auto& [name, value] : fields) {
      if (!value.empty()) members.push_back(fmt::format(R"("{}": {})", name, DumpJson(value)));
    }
    for (const Sizes& each : sizes)
      lines.push_back(fmt::format("\n    {{{}{}}}", Join(members, ", "), SpellSizes(each)));
  }
  ReplaceFile(
      path_, fmt::format("{{\n  \"version\": {},\n  \"findings\": [{}\n  ]\n}}\n", kBaselineVersion, Join(lines, ",")));
  return std::ssize(lines);
}

std::string Baseline::Digest(const std::string& file, const Result& result, const LocatedFinding& located) {
  const Identity& identity = located.identity;
  const Version1Spelling spelt(located);
  const auto is_in = [&](const char* field) { return identity.place.find(field) != std::string::npos; };
  const bool hidden = is_in("env[") || is_in("envs.") || is_in("secrets.");
  return fmt::format("{:016x}", HashText(DumpJson({file, result.title(), identity.rule, identity.policy, spelt.place,
                                                   hidden ? spelt.hidden_value : spelt.value})));
}

}  // namespace jobgate
