#include "lint/edited_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "document/failure.h"
#include "document/text.h"
#include "document/text_index.h"

namespace jobgate {
namespace {

// The reverse of DecodeText.
std::string EncodeUtf16(std::string_view text, bool big_endian) {
  std::string bytes;
  const auto add = [&](char32_t unit) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit & 0xFF);
    bytes += static_cast<char>(big_endian ? unit & 0xFF : unit >> 8);
  };
  add(0xFEFF);
  for (size_t at = 0; at < text.size();) {
    const auto lead = static_cast<unsigned char>(text[at++]);
    char32_t code = lead & (lead < 0x80 ? 0x7F : lead < 0xE0 ? 0x1F : lead < 0xF0 ? 0x0F : 0x07);
    for (; at < text.size() && !StartsCharacter(text[at]); ++at) code = code << 6 | (text[at] & 0x3F);
    if (code >= 0x10000) add(0xD800 | (code - 0x10000) >> 10);
    add(code >= 0x10000 ? 0xDC00 | (code & 0x3FF) : code);
  }
  return bytes;
}

// Each with its ending.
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

// As git writes it: in quotes if it has an odd character, and with a tab after it if it has a space.
std::string DiffName(const std::string& name) {
  std::string escaped;
  for (const unsigned char c : name) {
    const bool odd = c < ' ' || c == 0x7F || c == '"' || c == '\\';
    escaped += odd ? fmt::format("\\{:03o}", c) : std::string(1, static_cast<char>(c));
  }
  if (escaped != name) return '"' + escaped + '"';
  return name.find(' ') == std::string::npos ? name : name + '\t';
}

bool WriteAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

bool Overwrite(const std::filesystem::path& path, std::string_view bytes) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool written =
      WriteAll(descriptor, bytes) && ftruncate(descriptor, std::ssize(bytes)) == 0 && fsync(descriptor) == 0;
  return close(descriptor) == 0 && written;
}

bool CopyOwnerAndMode(int descriptor, const struct stat& from) {
  // Only root may give a file away; anyone else can at most keep its group.
  if (fchown(descriptor, from.st_uid, from.st_gid) != 0) std::ignore = fchown(descriptor, -1, from.st_gid);
  return fchmod(descriptor, from.st_mode & 07777) == 0;
}

}  // namespace

EditedFile::EditedFile(std::string bytes)
    : original_bytes_(std::move(bytes)),
      text_(DecodeText(original_bytes_)),
      is_added_(std::ranges::count(text_, '\n') + 1) {}

std::string EditedFile::Bytes() const {
  if (original_bytes_.starts_with("\xFF\xFE") || original_bytes_.starts_with("\xFE\xFF")) {
    return EncodeUtf16(text_, original_bytes_[0] == '\xFE');
  }
  return original_bytes_.starts_with(kUtf8Mark) ? std::string(kUtf8Mark) + text_ : text_;
}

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

void ReplaceFile(const std::string& path, std::string_view bytes) {
  const auto failure = [&](std::string_view cause) {
    return Failure(fmt::format("cannot write {}: {}", Printable(path), cause));
  };
  std::error_code error;
  const std::filesystem::path target = std::filesystem::weakly_canonical(std::filesystem::absolute(path), error);
  if (error) throw failure(error.message());
  struct stat old {};
  const bool exists = stat(target.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) throw failure("it is not a regular file");
  if (exists && ((old.st_mode & 0222) == 0 || access(target.c_str(), W_OK) != 0)) throw failure("it is read-only");

  const std::filesystem::path draft = target.parent_path() / fmt::format(".jobgate-{}.tmp", getpid());
  const int descriptor = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
  if (descriptor < 0) throw failure(std::generic_category().message(errno));
  const bool written =
      WriteAll(descriptor, bytes) && (!exists || CopyOwnerAndMode(descriptor, old)) && fsync(descriptor) == 0;
  const bool is_whole = close(descriptor) == 0 && written;
  if (is_whole && old.st_nlink > 1) {
    // A rename would leave the file's other names with the old text. The draft stays until the new text is safe.
    if (!Overwrite(target, bytes)) {
      throw failure(
          fmt::format("{}; its new text is in {}", std::generic_category().message(errno), Printable(draft.string())));
    }
    unlink(draft.c_str());
    return;
  }
  if (is_whole && rename(draft.c_str(), target.c_str()) == 0) return;
  const int cause = errno;
  unlink(draft.c_str());
  throw failure(std::generic_category().message(cause));
}

}  // namespace jobgate
