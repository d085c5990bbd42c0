#include "kinds/skypilot/secrets.h"

#include <re2/re2.h>

#include <unordered_map>

#include "document/text.h"

namespace jobgate::skypilot {
namespace {

constexpr size_t kShortestSecret = 4;
constexpr size_t kPieceLength = 8;

// Each short stretch of a text, in lower case, and whether a secret holds it.
using Pieces = std::unordered_map<std::string_view, bool>;

void MarkPiecesOf(std::string_view secret, Pieces& pieces) {
  static const RE2 kPlaceholder(R"(\$\{\w+\})");
  if (secret.size() < kShortestSecret || RE2::FullMatch(secret, kPlaceholder)) return;
  const size_t length = std::min(secret.size(), kPieceLength);
  for (size_t at = 0; at + length <= secret.size(); ++at) {
    if (const auto found = pieces.find(secret.substr(at, length)); found != pieces.end()) found->second = true;
  }
}

void MarkSecrets(const Json& value, bool is_secret, Pieces& pieces) {
  static const RE2 kSecretKey("(?i)^secrets$|secret$|secret_|token|passw|credential|authorization|_key$|apikey");
  if (value.is_structured()) {
    for (auto item = value.begin(); item != value.end(); ++item) {
      MarkSecrets(*item, is_secret || (value.is_object() && RE2::PartialMatch(item.key(), kSecretKey)), pieces);
    }
  } else if (is_secret && (value.is_string() || value.is_number())) {
    MarkPiecesOf(Lower(Printable(value.is_string() ? value.get<std::string>() : DumpJson(value))), pieces);
  }
}

}  // namespace

std::string HideSecrets(std::string text, const Json& request) {
  const std::string lower = Lower(text);
  const auto for_each_piece = [&](auto visit) {
    for (size_t length = kShortestSecret; length <= kPieceLength; ++length) {
      for (size_t at = 0; at + length <= lower.size(); ++at) visit(at, std::string_view{lower}.substr(at, length));
    }
  };
  Pieces pieces;
  for_each_piece([&](size_t /*at*/, std::string_view piece) { pieces.emplace(piece, false); });
  MarkSecrets(request, /*is_secret=*/false, pieces);
  for_each_piece([&](size_t at, std::string_view piece) {
    if (pieces[piece]) text.replace(at, piece.size(), piece.size(), '*');
  });
  return text;
}

}  // namespace jobgate::skypilot
