#include "document/yaml/as_written.h"

#include <vector>

#include "base/text.h"
#include "document/yaml/scalars.h"

namespace jobgate {
namespace {

// Where `word` stands by itself in `text`.
std::vector<size_t> FindWholeWord(std::string_view text, std::string_view word) {
  std::vector<size_t> places;
  for (size_t at = text.find(word); at != std::string_view::npos; at = text.find(word, at + 1)) {
    const size_t end = at + word.size();
    const bool starts = at == 0 || text[at - 1] == ' ';
    if (starts && (end == text.size() || text[end] == ' ' || text[end] == ',')) places.push_back(at);
  }
  return places;
}

}  // namespace

bool ShowAsWritten(const SourceMap* source, Dialect dialect, std::string& message) {
  constexpr size_t kLongest = 60;
  if (source == nullptr || source->plain.empty() || source->plain.size() > kLongest) return false;
  const Json value = ResolveScalar(source->plain, dialect);
  if (!value.is_number() && !value.is_boolean()) return false;
  const std::string shown = DumpJson(value);
  const std::vector<size_t> places = FindWholeWord(message, shown);
  // A message with both spellings is about the difference between them.
  if (places.size() != 1 || (shown != source->plain && !FindWholeWord(message, source->plain).empty())) return false;
  message.replace(places[0], shown.size(), Printable(source->plain));
  return true;
}

}  // namespace jobgate
