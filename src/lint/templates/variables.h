#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "document/yaml/reader.h"

// The variables of templating tools, as text: ${NAME}, $NAME, $(NAME) and {{ ... }}.
namespace jobgate {

// Returns each variable as it is written, in order. They point into `text`.
std::vector<std::string_view> FindVariables(std::string_view text);
// Finds what a reader is to replace by hand or with sed: <image>, and with `capitals_too` PROJECT_ID.
std::vector<std::string_view> FindStandIns(std::string_view text, bool capitals_too);
// Returns "NAME" for $NAME and for ${NAME:-default}.
std::string_view VariableName(std::string_view variable);
inline bool IsInBraces(std::string_view variable) { return variable.starts_with("{{"); }

// YAML cannot read `{gpu: ${N}}` or `name: {{ x }}`. This swaps the punctuation inside variables for characters that
// mean nothing to it, one for one, so that lines and columns stay.
std::string MaskVariables(std::string_view text, bool braces_too);
void Unmask(std::string& text);
void Unmask(Document& value);

// Why a document does not parse.
enum class SyntaxCause {
  kMistake,
  kBraces,    // It is a template for Helm, Jinja or the like.
  kVariable,  // It would parse once a $ variable is filled in.
};
// `first_line` is the line of its file on which the document's text starts.
SyntaxCause CauseOfSyntaxError(const SourceDocument& document, int first_line);

}  // namespace jobgate
