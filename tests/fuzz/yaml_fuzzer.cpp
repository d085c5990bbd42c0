// A file's bytes, in both dialects. Positions change no value, an error has a line, and what is written can be read.

#include "base/text.h"
#include "document/yaml/reader.h"
#include "document/yaml/writer.h"
#include "fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  const std::string text = DecodeText(std::string(fuzz::AsText(data, size)));
  for (const Dialect dialect : {Dialect::kKubectl, Dialect::kPyYaml}) {
    for (const SourceDocument& document : ReadDocuments(text, {.dialect = dialect})) {
      if (document.error) {
        fuzz::Require(document.error->position.line >= 1 && !document.error->message.empty(), "an error has a place");
      } else if (document.value->is_object()) {
        for (const Cell& member : document.value->children()) {
          const Position position = document.syntax.Locate(Path() / member.key());
          fuzz::Require(document.syntax.root() == nullptr || position.line >= document.start.line, "a key has a place");
        }
        const std::string written = WriteYaml(document.value->ToJson());
        const std::vector<SourceDocument> again = ReadDocuments(written, {.dialect = dialect});
        fuzz::Require(again.size() == 1 && !again[0].error, "what jobgate writes, it can read");
      }
    }
  }
  return 0;
}
