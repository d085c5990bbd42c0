#include "lint/fix/edited_file.h"

#include <algorithm>

#include "base/text.h"
#include "document/yaml/text_index.h"

namespace jobgate {
namespace {

// Each line keeps its ending.
std::vector<std::string_view> WholeLines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

// A line before and after. `before` is empty for an added one.
struct LinePair {
  std::string_view before;
  std::string_view after;

  bool changed() const { return before != after; }
};

std::string DiffLine(char sign, std::string_view line) {
  if (line.empty()) return {};
  return sign + std::string(line) + (line.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
}

std::string HunkBody(std::span<const LinePair> pairs) {
  std::string body;
  std::string added;
  for (const LinePair& pair : pairs) {
    if (pair.changed()) {
      body += DiffLine('-', pair.before);
      added += DiffLine('+', pair.after);
    } else {
      body += std::exchange(added, {}) + DiffLine(' ', pair.after);
    }
  }
  return body + added;
}

// Writes a name as git does: in quotes if it has an odd character, and with a tab after it if it has a space.
std::string DiffName(const std::string& name) {
  std::string escaped;
  for (const unsigned char c : name) {
    const bool odd = c < ' ' || c == 0x7F || c == '"' || c == '\\';
    escaped += odd ? fmt::format("\\{:03o}", c) : std::string(1, static_cast<char>(c));
  }
  if (escaped != name) return '"' + escaped + '"';
  return name.find(' ') == std::string::npos ? name : name + '\t';
}

}  // namespace

EditedFile::EditedFile(std::string bytes)
    : original_bytes_(std::move(bytes)),
      text_(DecodeText(original_bytes_)),
      is_added_(std::ranges::count(text_, '\n') + 1) {}

void EditedFile::Apply(std::span<const Splice> splices) {
  const TextIndex index(text_);
  std::vector<bool> is_added;
  auto copied = is_added_.begin();
  for (const Splice& splice : splices) {
    const auto line_end = is_added_.begin() + index.LineAt(splice.offset);
    is_added.insert(is_added.end(), std::exchange(copied, line_end), line_end);
    is_added.insert(is_added.end(), std::ranges::count(splice.text, '\n'), true);
  }
  is_added.insert(is_added.end(), copied, is_added_.end());
  is_added_ = std::move(is_added);
  text_ = ApplySplices(text_, splices);
}

std::string EditedFile::Diff(const std::string& name) const {
  constexpr size_t kContext = 3;
  const std::string mark(original_bytes_.starts_with(kUtf8Mark) ? kUtf8Mark : "");
  const std::string before = mark + DecodeText(original_bytes_);
  const std::string after = mark + text_;
  const std::vector<std::string_view> old_lines = WholeLines(before);
  std::vector<LinePair> pairs;
  std::vector<size_t> old_above = {0};  // For each pair, how many of the original's lines are above it.
  for (const std::string_view line : WholeLines(after)) {
    const bool added = is_added_[pairs.size()];
    pairs.push_back({added ? "" : old_lines[old_above.back()], line});
    old_above.push_back(old_above.back() + (added ? 0 : 1));
  }

  const std::string path = name.starts_with('/') ? name : "/" + name;
  std::string diff = fmt::format("--- {}\n+++ {}\n", DiffName("a" + path), DiffName("b" + path));
  for (size_t at = 0; at < pairs.size(); ++at) {
    if (!pairs[at].changed()) continue;
    const size_t first = at - std::min(at, kContext);
    for (size_t next = at + 1; next < pairs.size() && next <= at + 2 * kContext + 1; ++next) {
      if (pairs[next].changed()) at = next;
    }
    const size_t end = std::min(at + kContext + 1, pairs.size());
    diff += fmt::format("@@ -{},{} +{},{} @@\n", old_above[first] + 1, old_above[end] - old_above[first], first + 1,
                        end - first);
    diff += HunkBody(std::span(pairs).subspan(first, end - first));
  }
  return diff;
}

}  // namespace jobgate
