#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "cel/compare.h"
#include "cel/functions.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

bool IsNumeric(std::string_view part) { return part.find_first_not_of("0123456789") == std::string_view::npos; }

std::optional<uint64_t> VersionNumber(std::string_view part) {
  return part.size() > 1 && part[0] == '0' ? std::nullopt : ParseWholly<uint64_t>(part);
}

// Removes what follows `mark`, and says whether it is a valid list of identifiers.
bool CutIdentifiers(std::string_view& text, char mark, std::string_view& identifiers) {
  const size_t at = text.find(mark);
  if (at == std::string_view::npos) return true;
  identifiers = text.substr(at + 1);
  text = text.substr(0, at);
  return std::ranges::all_of(Split(identifiers, '.'), [&](std::string_view part) {
    return !part.empty() && std::ranges::all_of(part, [](char c) { return IsAsciiAlphanumeric(c) || c == '-'; }) &&
           (mark == '+' || !IsNumeric(part) || VersionNumber(part));
  });
}

// With `normalize`, it takes a leading v, leading zeros, and a missing minor or patch number.
std::optional<Version> ReadVersion(std::string_view text, bool normalize) {
  if (normalize && text.starts_with('v')) text.remove_prefix(1);
  Version version;
  std::string_view build;
  if (!CutIdentifiers(text, '+', build) || !CutIdentifiers(text, '-', version.prerelease)) return std::nullopt;
  const std::vector<std::string_view> parts = Split(text, '.');
  const bool may_be_short = normalize && build.empty() && version.prerelease.empty();
  if (parts.empty() || parts.size() > 3 || (parts.size() < 3 && !may_be_short)) return std::nullopt;
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<uint64_t> number = normalize ? ParseWholly<uint64_t>(parts[i]) : VersionNumber(parts[i]);
    if (!number) return std::nullopt;
    version.numbers[i] = *number;
  }
  return version;
}

Value ToVersion(const Call& call) {
  call.evaluation.Charge(8 + 2 * call[0].text().size());
  const std::optional<Version> version = ReadVersion(call[0].text(), call.size() == 2 && call[1].is_true());
  return version ? call.evaluation.Keep(Type::kSemver, *version)
                 : call.evaluation.Error("{} is not a version such as 1.2.3", Brief(call[0], call.evaluation));
}

Value IsVersion(const Call& call) { return Value::Bool(!ToVersion(call).is_error()); }

int64_t OrderOfVersions(const Call& call) {
  const auto order = CompareVersions(call[0].content<Version>(), call[1].content<Version>(), call.evaluation);
  return std::is_lt(order) ? -1 : std::is_gt(order) ? 1 : 0;
}

template <size_t kIndex>
Value NumberOfVersion(const Call& call) {
  return Value::Int(static_cast<int64_t>(call[0].content<Version>().numbers[kIndex]));
}

}  // namespace

std::strong_ordering CompareVersions(const Version& left, const Version& right, Evaluation& evaluation) {
  evaluation.Charge(4 + 2 * (left.prerelease.size() + right.prerelease.size()));
  const auto key = [](const Version& version) {
    // Numbers come before words, and the longer of two numbers is the larger.
    std::vector<std::tuple<bool, size_t, std::string_view>> parts;
    for (const std::string_view part : Split(version.prerelease, '.')) {
      parts.emplace_back(!IsNumeric(part), IsNumeric(part) ? part.size() : 0, part);
    }
    return std::tuple(version.numbers, version.prerelease.empty(), parts);
  };
  return key(left) <=> key(right);
}

Library SemverLibrary() {
  return {
      {"semver(string) semver", ToVersion},
      {"semver(string, bool) semver", ToVersion},
      {"isSemver(string) bool", IsVersion},
      {"isSemver(string, bool) bool", IsVersion},
      {"semver.major() int", NumberOfVersion<0>},
      {"semver.minor() int", NumberOfVersion<1>},
      {"semver.patch() int", NumberOfVersion<2>},
      {"semver.compareTo(semver) int", [](const Call& call) { return Value::Int(OrderOfVersions(call)); }},
      {"semver.isLessThan(semver) bool", [](const Call& call) { return Value::Bool(OrderOfVersions(call) < 0); }},
      {"semver.isGreaterThan(semver) bool", [](const Call& call) { return Value::Bool(OrderOfVersions(call) > 0); }},
  };
}

}  // namespace jobgate::cel
