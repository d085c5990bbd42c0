#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "document/known_credentials.h"
#include "document/yaml/reader.h"
#include "document/yaml/text_index.h"
#include "engine/fixed_rules.h"
#include "lint/result.h"

namespace jobgate {

// Finds where findings are in a file's text. It reads positions only when first asked, so a clean file costs nothing.
class Locator {
 public:
  // Borrows `text`.
  Locator(std::string_view text, Dialect dialect) : text_(text), dialect_(dialect) {}

  // `document` was read from the text.
  Position Find(const SourceDocument& document, const Path& path);

  // Gives `result` these findings, about the object at `prefix` of `document`.
  void Attach(std::vector<Finding> findings, const SourceDocument& document, const Path& prefix, Result& result);
  // Denies `result` for the document's syntax error.
  void AttachError(const SyntaxError& error, Result& result, const RuleInfo& rule = kSyntaxRule);
  // Quotes the text at the finding's position.
  void AddExcerpt(LocatedFinding& located);

  std::string_view Line(int number) { return index().Line(number); }
  // Returns where the document's text starts, which may be above its first value.
  int FirstLineOf(const SourceDocument& document) { return index().LineAt(document.text.data() - text_.data()); }

 private:
  bool MayShowCredential(Position position);
  const TextIndex& index();

  std::string_view text_;
  Dialect dialect_;
  std::optional<TextIndex> index_;
  const SourceDocument* searched_ = nullptr;  // `credentials_` are those of this document.
  std::optional<KnownCredentials> credentials_;
  const SourceDocument* mapped_ = nullptr;  // `syntax_` is that of this document.
  SyntaxTree syntax_;
};

}  // namespace jobgate
