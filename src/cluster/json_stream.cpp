#include "cluster/json_stream.h"

#include <utility>

#include "document/failure.h"

namespace jobgate {
namespace {

constexpr size_t kMaxStreamedObjectBytes = size_t{32} << 20;

}  // namespace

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
    if (in_object_ || shape_ == Shape::kList) (in_object_ ? object_ : envelope_) += piece.substr(kept, end - kept);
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
    if (shape_ == Shape::kList) envelope_ += "null";
    on_object_(ParseJson(std::exchange(object_, {})));
  }
  keep_until(piece.size());
  if (object_.size() + envelope_.size() + open_.size() > kMaxStreamedObjectBytes) {
    throw Failure("an object is larger than 32 MiB");
  }
}

}  // namespace jobgate
