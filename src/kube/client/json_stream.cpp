#include "kube/client/json_stream.h"

#include <utility>

#include "base/failure.h"

namespace jobgate {
namespace {

constexpr size_t kMaxStreamedObjectBytes = size_t{32} << 20;

std::string WithoutDeepValues(std::string_view text) {
  constexpr size_t kDeepest = kMaxNestingDepth - 1;
  std::string shallow;
  size_t depth = 0;
  bool in_string = false;
  bool escaped = false;
  for (const char byte : text) {
    if (!in_string && (byte == '{' || byte == '[') && ++depth == kDeepest + 1) shallow += "null";
    if (depth <= kDeepest) shallow += byte;
    if (!in_string && (byte == '}' || byte == ']') && depth > 0) --depth;
    if (byte == '"' && !escaped) in_string = !in_string;
    escaped = in_string && !escaped && byte == '\\';
  }
  return shallow;
}

}  // namespace

Json ParseAnswer(std::string_view text) {
  try {
    return ParseJson(text);
  } catch (const Failure&) {
    Json value = Json::parse(WithoutDeepValues(text), nullptr, /*allow_exceptions=*/false);
    if (value.is_discarded()) throw;
    return value;
  }
}

bool JsonStream::InString(char byte) {
  if (!in_string_) {
    in_string_ = byte == '"';
    return in_string_;
  }
  in_string_ = escaped_ || byte != '"';
  escaped_ = !escaped_ && byte == '\\';
  return true;
}

void JsonStream::Feed(std::string_view piece) {
  size_t kept = 0;
  const auto keep_until = [&](size_t end) {
    if (in_object_ || shape_ == Framing::kList) (in_object_ ? object_ : envelope_) += piece.substr(kept, end - kept);
    kept = end;
  };
  for (size_t i = 0; i < piece.size(); ++i) {
    const char byte = piece[i];
    if (InString(byte)) continue;
    if (byte == '{' && AtObjectLevel()) {
      keep_until(i);
      in_object_ = true;
    }
    if (byte == '{' || byte == '[') open_ += byte;
    if ((byte != '}' && byte != ']') || open_.empty()) continue;
    open_.pop_back();
    if (!in_object_ || !AtObjectLevel()) continue;
    keep_until(i + 1);
    in_object_ = false;
    if (shape_ == Framing::kList) envelope_ += "null";
    on_object_(ParseAnswer(std::exchange(object_, {})));
  }
  keep_until(piece.size());
  if (object_.size() + envelope_.size() + open_.size() > kMaxStreamedObjectBytes) {
    throw Failure("an object is larger than 32 MiB");
  }
}

}  // namespace jobgate
