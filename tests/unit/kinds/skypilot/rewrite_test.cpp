#include <gtest/gtest.h>

#include "document/yaml/reader.h"
#include "document/yaml/writer.h"

namespace jobgate {
namespace {

std::string WithNewLabel(std::string_view text) {
  const Json before = ReadOneDocument(text, "test", Dialect::kPyYaml);
  Json after = before;
  after["a"]["labels"]["new"] = "yes";
  return RewriteYaml(text, before, after);
}

TEST(RewriteYaml, KeepsWhatJsonCannotHold) {
  const std::string kept =
      "null: a\n~: b\n7: 2026-01-02\non: .nan\ntime: 22:22\nv: 3.10\ntag: !!str 5\nq: '1e3'\ntext: |\n  a\n\n  b\n";
  EXPECT_EQ(WithNewLabel(kept), kept + "\"a\":\n  \"labels\":\n    \"new\": \"yes\"\n");
}

TEST(RewriteYaml, ChangesOnlyThePlaceThatWasAskedFor) {
  const std::pair<const char*, const char*> cases[] = {
      {"", R"({a: {labels: {new: "yes"}}})"},
      {"a:", R"({a: {labels: {new: "yes"}}})"},
      {"{a: {labels: &l {x: 22:22, z: }}, b: *l}",
       R"({a: {labels: {x: 1342, z: null, new: "yes"}}, b: {x: 1342, z: null}})"},
      {"{b: &b {labels: {x: 1}}, a: {<<: *b}}", R"({a: {labels: {x: 1, new: "yes"}}, b: {labels: {x: 1}}})"},
      {"b: >\n  one\n  two\n\n    three\n", R"({a: {labels: {new: "yes"}}, b: "one two\n\n  three\n"})"},
  };
  for (const auto& [text, expected] : cases) {
    EXPECT_EQ(ReadOneDocument(WithNewLabel(text), "result", Dialect::kPyYaml), ReadOneDocument(expected, "expected"))
        << text;
  }
}

}  // namespace
}  // namespace jobgate
