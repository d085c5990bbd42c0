#include "kube/client/json_stream.h"

#include <simdjson.h>

#include <utility>

#include "base/failure.h"
#include "base/numbers.h"
#include "base/text.h"
#include "document/builder.h"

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

std::string WithinLimitsOfParser(std::string_view text) {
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
  return readable;
}

simdjson::dom::element ParseAnswerInto(simdjson::dom::parser& parser, std::string_view text) {
  try {
    return ParseJsonInto(parser, text, SIZE_MAX);
  } catch (const Failure&) {
    return ParseJsonInto(parser, WithinLimitsOfParser(text), SIZE_MAX);
  }
}

}  // namespace

Json ParseAnswer(std::string_view text) {
  simdjson::dom::parser parser;
  return ToJson(ParseAnswerInto(parser, text));
}

JsonStream::JsonStream(Framing shape, std::function<void(const Cell&)> on_object)
    : shape_(shape), on_object_(std::move(on_object)) {}

JsonStream::~JsonStream() = default;

size_t JsonStream::FindObject(std::string_view piece) {
  for (size_t i = 0; i < piece.size(); ++i) {
    const bool may_start = piece[i] == '{' && AtObjectLevel();
    if (scanner_.Take(piece[i]) && may_start) {
      scanner_.Take('}');
      if (shape_ == Framing::kList) envelope_ += "null";
      return i;
    }
    if (shape_ == Framing::kList) envelope_ += piece[i];
  }
  return piece.size();
}

// Every byte of a cluster passes through here, and most are in strings.
size_t JsonStream::FindEndOfObject(std::string_view piece) {
  size_t at = std::exchange(escaped_, false) ? 1 : 0;
  size_t depth = depth_;
  bool in_string = in_string_;
  while (at < piece.size()) {
    if (in_string) {
      while (at < piece.size() && piece[at] != '"' && piece[at] != '\\') ++at;
      if (at == piece.size()) break;
      in_string = piece[at] != '"';
      at += in_string ? 2 : 1;
      continue;
    }
    const char byte = piece[at++];
    in_string = byte == '"';
    if (byte == '{' || byte == '[') ++depth;
    if ((byte == '}' || byte == ']') && --depth == 0) break;
  }
  depth_ = depth;
  in_string_ = in_string;
  escaped_ = at > piece.size();
  return std::min(at, piece.size());
}

void JsonStream::HandOver(std::string_view text) {
  if (!parser_) parser_ = std::make_unique<simdjson::dom::parser>();
  DocumentBuilder builder(DocumentBuilder::Text::kBorrow, 2 * text.size());
  on_object_(builder.FromParsed(ParseAnswerInto(*parser_, text)));
  // A watch lasts for minutes, and its parser would keep ten times the room of its largest object.
  if (shape_ == Framing::kSequence) parser_.reset();
}

void JsonStream::Feed(std::string_view piece) {
  while (!piece.empty()) {
    if (depth_ == 0) piece.remove_prefix(FindObject(piece));
    const std::string_view part = piece.substr(0, FindEndOfObject(piece));
    piece.remove_prefix(part.size());
    if (depth_ > 0) {
      object_ += part;
    } else if (!object_.empty()) {
      HandOver(std::exchange(object_, {}).append(part));
    } else if (!part.empty()) {
      HandOver(part);
    }
  }
  if (object_.size() + envelope_.size() + scanner_.open().size() > kMaxStreamedObjectBytes) {
    throw Failure("an object is larger than 32 MiB");
  }
}

}  // namespace jobgate
