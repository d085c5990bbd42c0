#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "base/failure.h"
#include "base/text.h"

namespace jobgate {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void FailToRead(const std::string& path, std::string_view cause) {
  throw Failure(fmt::format("cannot read {}: {}", path == "-" ? "standard input" : Printable(path), cause));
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

std::string ReadFile(const std::string& path) {
  const std::unique_ptr<std::FILE, CloseFile> opened(path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"));
  std::FILE* const file = path == "-" ? stdin : opened.get();
  if (file == nullptr) FailToRead(path, std::generic_category().message(errno));

  std::string text;
  std::array<char, 16384> block;
  while (std::feof(file) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (std::ferror(file) != 0) FailToRead(path, std::generic_category().message(errno));
    if (text.size() > kMaxFileBytes) {
      FailToRead(path, fmt::format("it is larger than the limit of {} MiB; split it", kMaxFileBytes >> 20));
    }
  }
  return text;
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
