#include "base/text.h"
#include "document/yaml/reader.h"
#include "document/yaml/writer.h"
#include "fuzzing.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  const std::string text = DecodeText(std::string(fuzz::AsText(data, size)));
  for (const Dialect dialect : {Dialect::kKubectl, Dialect::kPyYaml}) {
    const std::vector<Document> plain = ReadDocuments(text, {.dialect = dialect});
    const std::vector<Document> placed = ReadDocuments(text, {.dialect = dialect, .positions = true});
    fuzz::Require(plain.size() == placed.size(), "asking for positions changes no document");
    for (size_t i = 0; i < plain.size(); ++i) {
      const Document& document = plain[i];
      fuzz::Require(DumpJson(document.value) == DumpJson(placed[i].value), "asking for positions changes no value");
      if (document.error) {
        fuzz::Require(document.error->position.line >= 1 && !document.error->message.empty(), "an error has a place");
      } else if (document.value.is_object()) {
        const std::string written = WriteYaml(document.value);
        const std::vector<Document> again = ReadDocuments(written, {.dialect = dialect});
        fuzz::Require(again.size() == 1 && !again[0].error, "what jobgate writes, it can read");
      }
    }
  }
  return 0;
}
