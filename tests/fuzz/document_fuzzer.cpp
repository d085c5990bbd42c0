// JSON survives a round trip through a Document, each path leads to its value, and edits leave the original alone.

#include "base/failure.h"
#include "document/edits.h"
#include "document/field.h"
#include "document/patch.h"
#include "fuzzing.h"

namespace jobgate {
namespace {

void CheckPaths(const Field& root, const Field& field) {
  fuzz::Require(&root.at(field.path()).cell() == &field.cell(), "a value's path leads to it");
  for (const Field item : field.items()) CheckPaths(root, item);
  for (const auto [key, member] : field.members()) CheckPaths(root, member);
}

}  // namespace
}  // namespace jobgate

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  Json json;
  try {
    json = ParseJson(fuzz::AsText(data, size));
  } catch (const Failure&) {
    return 0;
  }
  const Document parsed = ParseDocument(fuzz::AsText(data, size));
  fuzz::Require(DumpJson(*parsed) == DumpJson(json), "a parsed document is the Json of the same text");
  fuzz::Require(*MakeDocument(json) == *parsed, "a Json and its text make equal documents");
  const Tree tree(parsed);
  CheckPaths(tree.root(), tree.root());

  // Each member of a map moves to the end of a list, which opens, grows and shrinks both.
  Edits edits(parsed);
  for (const auto [key, member] : tree.root().members()) {
    edits.Remove(member.path());
    edits.Insert({"moved", "here"}, SIZE_MAX, member.cell());
  }
  const Tree edited(edits.result());
  CheckPaths(edited.root(), edited.root());
  fuzz::Require(DumpJson(*parsed) == DumpJson(json), "edits leave the original alone");
  fuzz::Require(json.patch(Patch(*parsed, edited.root().cell()).ToJson()) == edited.root().ToJson(),
                "the patch gives the result");
  return 0;
}
