#include "document/file.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include "document/failure.h"
#include "document/text.h"

namespace jobgate {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

[[noreturn]] void FailToRead(const std::string& path, std::string_view cause) {
  throw Failure(fmt::format("cannot read {}: {}", path == "-" ? "standard input" : Printable(path), cause));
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

}  // namespace jobgate
