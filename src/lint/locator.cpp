#include "lint/locator.h"

#include <algorithm>
#include <set>

#include "base/credentials.h"
#include "base/masking.h"
#include "base/text.h"
#include "document/yaml/syntax_hints.h"
#include "engine/fixed_rules.h"
#include "lint/input/objects.h"

namespace jobgate {
namespace {

// Returns what is left of `text` after that many characters.
std::string_view SkipCharacters(std::string_view text, int count) {
  size_t at = 0;
  for (; at < text.size(); ++at) {
    if (StartsCharacter(text[at]) && count-- <= 0) break;
  }
  return text.substr(at);
}

// An unrendered {{ }} and a non-breaking space both parse, but not as was meant. The rule that objects cannot know
// that.
void NameHiddenCause(LocatedFinding& located) {
  const std::string& message = located.finding.message;
  if (message.find("{{") != std::string::npos && located.finding.rule != kPlaceholderRule.id) {
    located.finding.fix = "{{ }} is a template that has not been rendered; lint the rendered output";
  } else if (message.find(Printable(kNoBreakSpace)) != std::string::npos) {
    located.finding.fix = "\\u00a0 is a non-breaking space; delete it, or replace it with a plain space";
  }
}

void ShowSpelling(const SyntaxTree& syntax, const Path& path, Finding& finding) {
  constexpr std::string_view kQuoteIt = "put it in quotes";
  if (syntax.ShowAsWritten(path, finding.message) && finding.fix.starts_with(kQuoteIt)) {
    finding.fix.insert(kQuoteIt.size(), ": " + Quote(syntax.Spelling(path)));
  }
}

}  // namespace

Position Locator::Find(const SourceDocument& document, const Path& path) {
  // The tree is built in a copy, so that a file of many documents holds only one at a time.
  if (std::exchange(mapped_, &document) != &document) syntax_ = document.syntax;
  const Position position = syntax_.Locate(path);
  return position.line == 0 ? Position{document.line, 1} : position;
}

const TextIndex& Locator::index() { return index_ ? *index_ : index_.emplace(text_); }

void Locator::AddExcerpt(LocatedFinding& located) {
  constexpr int kMostBefore = 80;
  constexpr size_t kMostBytesAfter = 100;
  const int before = located.position.column - 1;
  const std::string_view start = index().Line(located.position.line, before - kMostBefore);
  const std::string_view rest = SkipCharacters(start, std::min(before, kMostBefore));
  located.excerpt = (before > kMostBefore ? "..." : "") + Printable(start.substr(0, start.size() - rest.size()));
  located.excerpt_column = static_cast<int>(std::ranges::count_if(located.excerpt, StartsCharacter)) + 1;
  located.excerpt += Printable(Shorten(rest, kMostBytesAfter));
  if (MayShowCredential(located.position)) located.excerpt.clear();
}

// What tells a credential can lie beyond the excerpt: a name or a flag on the line above, or the @ after a password.
bool Locator::MayShowCredential(Position position) {
  constexpr int kMargin = 1000;
  const std::string_view line = index().Line(position.line, position.column - 1 - kMargin);
  const auto shows_one = [&](std::string_view before, std::string_view own) {
    const std::string text = fmt::format("{}\n{}", Shorten(before, kMargin), Shorten(own, size_t{2} * kMargin));
    const std::vector<std::string_view> found = FindCredentials(text);
    return !found.empty() && found.back().data() + found.back().size() > text.data() + text.find('\n');
  };
  if (shows_one(position.column > kMargin ? "" : index().Line(position.line - 1), line)) return true;
  // A variable's name can be on any line of its list item, which starts with a dash.
  constexpr int kMostLines = 4;
  const auto starts_item = [&](int number) { return Trim(index().Line(number)).starts_with('-'); };
  const std::string_view value = line.substr(std::min(line.find_first_not_of(" -"), line.size()));
  if (Lower(value.substr(0, 8)).find("value") == std::string::npos) return false;
  int first = position.line;
  while (first > position.line - kMostLines && !starts_item(first)) --first;
  for (int number = first; number <= position.line + kMostLines && (number == first || !starts_item(number));
       ++number) {
    if (number != position.line && shows_one(index().Line(number), value)) return true;
  }
  return false;
}

void Locator::Attach(std::vector<Finding> findings, const SourceDocument& document, const Path& prefix,
                     Result& result) {
  if (findings.empty()) return;
  result.editable = {static_cast<size_t>(document.text.data() - text_.data()), document.text.size(), dialect_, prefix};
  const Cell& object = ValueAt(*document.value, prefix);
  if (std::exchange(searched_, &document) != &document || !credentials_) credentials_.emplace(*document.value);
  const KnownCredentials& credentials = *credentials_;
  std::set<int> secret_lines;
  for (Finding& finding : findings) {
    const Position position = Find(document, prefix / finding.path);
    ShowSpelling(syntax_, prefix / finding.path, finding);
    if (finding.about_secret) secret_lines.insert(position.line);
    Identity identity = IdentityOf(finding, object);
    NameHiddenCause(result.findings.emplace_back(
        LocatedFinding{.finding = std::move(finding), .position = position, .identity = std::move(identity)}));
  }
  for (LocatedFinding& located : result.findings) {
    if (!secret_lines.contains(located.position.line)) AddExcerpt(located);
    if (credentials.Mask(located.excerpt) != located.excerpt) located.excerpt.clear();
  }
  result.SortFindings();
}

void Locator::AttachError(const SyntaxError& error, Result& result, const RuleInfo& rule) {
  result.decision = Decision::kDeny;
  Finding finding{.rule = std::string(rule.id), .message = Printable(MaskCredentials(error.message)), .fix = error.fix};
  // A password that starts with * reads as an alias, which the message would quote.
  const size_t quote = finding.message.find('"');
  if (quote != std::string::npos && MayShowCredential(error.position))
    finding.message.replace(quote, finding.message.rfind('"') + 1 - quote, "***");
  AddExcerpt(result.findings.emplace_back(
      LocatedFinding{.finding = std::move(finding), .position = error.position, .identity = {std::string(rule.id)}}));
}

}  // namespace jobgate
