#include "kube/client/json_stream.h"

#include <utility>

#include "base/failure.h"
#include "base/numbers.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kMaxStreamedObjectBytes = size_t{32} << 20;

bool EndsInHugeInteger(std::string_view json) {
  if (json.empty() || !IsDigit(json.back())) return false;
  const size_t before = json.find_last_not_of("-0123456789");
  if (before != std::string_view::npos && std::string_view(".eE+").find(json[before]) != std::string_view::npos) {
    return false;
  }
  const std::string_view number = json.substr(before + 1);
  return !ParseWholly<int64_t>(number) && !ParseWholly<uint64_t>(number);
}

}  // namespace

Json ParseAnswer(std::string_view text) {
  constexpr size_t kDeepest = kMaxNestingDepth - 1;
  std::string readable;
  readable.reserve(text.size());
  JsonScanner scanner;
  for (const char byte : text) {
    const size_t depth = scanner.open().size();
    const bool is_outside_strings = scanner.Take(byte);
    if (depth > kDeepest) continue;
    if (scanner.open().size() > kDeepest) {
      readable += "null";
      continue;
    }
    const bool ends_value = is_outside_strings && (byte == ',' || byte == '}' || byte == ']' || byte <= ' ');
    if (ends_value && EndsInHugeInteger(readable)) readable += ".0";
    readable += byte;
  }
  return ParseJson(readable);
}

void JsonStream::Feed(std::string_view piece) {
  size_t kept = 0;
  const auto keep_until = [&](size_t end) {
    if (in_object_ || shape_ == Framing::kList) (in_object_ ? object_ : envelope_) += piece.substr(kept, end - kept);
    kept = end;
  };
  for (size_t i = 0; i < piece.size(); ++i) {
    const char byte = piece[i];
    const bool may_start = byte == '{' && AtObjectLevel();
    if (!scanner_.Take(byte)) continue;
    if (may_start) {
      keep_until(i);
      in_object_ = true;
    }
    if (!in_object_ || !AtObjectLevel()) continue;
    keep_until(i + 1);
    in_object_ = false;
    if (shape_ == Framing::kList) envelope_ += "null";
    on_object_(ParseAnswer(std::exchange(object_, {})));
  }
  keep_until(piece.size());
  if (object_.size() + envelope_.size() + scanner_.open().size() > kMaxStreamedObjectBytes) {
    throw Failure("an object is larger than 32 MiB");
  }
}

}  // namespace jobgate
