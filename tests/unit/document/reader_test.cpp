#include "document/yaml/reader.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "document/yaml/writer.h"
#include "support/judge.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

using testing::HasSubstr;

TEST(Reader, ResolvesScalarsInEachDialect) {
  const struct {
    const char* text;
    Json kubectl;
    Json pyyaml;
  } cases[] = {
      {"yes", true, true},
      {"Off", false, false},
      {"y", true, "y"},
      {"N", false, "N"},
      {"yEs", "yEs", "yEs"},
      {"~", nullptr, nullptr},
      {"0644", 420, 420},
      {"0o644", 420, "0o644"},
      {"089", 89, "089"},
      {"0x1F", 31, 31},
      {"-0b11", -3, -3},
      {"1_000", 1000, 1000},
      {"1e-4", 0.0001, "1e-4"},
      {"1e3", 1000, "1e3"},
      {"2.0", 2, 2.0},
      {"3.10", 3.1, 3.1},
      {".5", 0.5, 0.5},
      {"22:22", "22:22", 1342},
      {"1.2.3", "1.2.3", "1.2.3"},
      {"2026-01-02", "2026-01-02", "2026-01-02"},
      {"'12'", "12", "12"},
      {"!!str 12", "12", "12"},
      {"!!int '12'", 12, 12},
      {"8Gi", "8Gi", "8Gi"},
      {"1e999", "1e999", "1e999"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    const std::string text = std::string("v: ") + c.text;
    EXPECT_EQ(DumpJson(ReadOneDocument(text, "t")["v"]), DumpJson(c.kubectl));
    EXPECT_EQ(DumpJson(ReadOneDocument(text, "t", Dialect::kPyYaml)["v"]), DumpJson(c.pyyaml));
  }
}

TEST(Reader, MergesAsEachDialectDoes) {
  const char* text = "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {p: 3, <<: [*a, *b], r: 3}";
  EXPECT_EQ(ReadOneDocument(text, "t")["c"], Yaml("{p: 1, q: 1, r: 3}"));
  EXPECT_EQ(ReadOneDocument(text, "t", Dialect::kPyYaml)["c"], Yaml("{p: 3, q: 1, r: 3}"));
  EXPECT_TRUE(ReadDocuments(text)[0].repeated_keys.empty());
}

TEST(Reader, KeepsTheLastOfTwoKeysAndNamesBothLines) {
  const auto documents = ReadDocuments("---\na:\n  - b: 1\n    c: 2\n    b: 3\n");
  ASSERT_EQ(documents[0].repeated_keys.size(), 1U);
  const RepeatedKey& key = documents[0].repeated_keys[0];
  EXPECT_EQ(key.path.str(), "a[0].b");
  EXPECT_EQ(std::pair(key.first.line, key.second.line), std::pair(3, 5));
  EXPECT_EQ(documents[0].value->ToJson(), Yaml("a: [{b: 3, c: 2}]"));
  EXPECT_EQ(documents[0].syntax.Locate(key.path).line, 5);
}

TEST(Reader, ReadsStreamsAndGoesOnAfterAnError) {
  const auto yaml = ReadDocuments("# note\n---\na: 1\n---\n---\nb: [\n--- # third\n\nc: 3\n");
  ASSERT_EQ(yaml.size(), 3U);
  EXPECT_EQ(yaml[0].line, 3);
  EXPECT_TRUE(yaml[1].error);
  EXPECT_EQ(std::pair(yaml[2].line, yaml[2].value->ToJson()), std::pair(9, Yaml("c: 3")));

  const auto json = ReadDocuments("{\"a\": \"}\\ud83d\\ude00\"}\n\n{\n\t\"b\": 2}");
  ASSERT_EQ(json.size(), 2U);
  EXPECT_EQ(json[0].value->ToJson()["a"], "}\U0001F600");
  EXPECT_EQ(json[1].syntax.Locate({"b"}).line, 4);
}

TEST(Reader, DecodesByteOrderMarksAndUtf16) {
  using namespace std::string_literals;
  EXPECT_EQ(DecodeText("\xEF\xBB\xBFok"), "ok");
  EXPECT_EQ(DecodeText("\xFF\xFEo\0\xE9\0\xAC\x20\x3D\xD8\x00\xDE"s), "o\u00e9\u20ac\U0001F600");
  EXPECT_EQ(DecodeText("\xFE\xFF\0o\0k"s), "ok");
}

// The values are what `kubectl label --local` 1.34 printed.
TEST(Reader, ReadsBinaryAsKubectlDoes) {
  EXPECT_EQ(ReadOneDocument("a: !!binary |\n  aGVs\n  bG8=\nb: !!binary /2hp4oI=\nc: !!binary MTIz\nd: !!binary\n"
                            "e: !binary aGk=\n!!binary aGk=: v\n",
                            "t"),
            Json({{"a", "hello"}, {"b", "\uFFFDhi\uFFFD\uFFFD"}, {"c", "123"}, {"d", ""}, {"e", "aGk="}, {"hi", "v"}}));
}

TEST(SyntaxTree, FindsTheValueThatTheReaderChose) {
  const std::string text =
      "a: &a {p: 0x1, q: 0x2}\nb: &b {q: 0x3, r: 0x4}\nc:\n  p: 0x5\n  <<: [*a, *b]\n  r: 0x6\n"
      "yes: [*b, '0x7']\n";
  for (const Dialect dialect : {Dialect::kKubectl, Dialect::kPyYaml}) {
    const SourceDocument document = ReadDocuments(text, {.dialect = dialect}).at(0);
    for (const char* key : {"p", "q", "r"}) {
      EXPECT_EQ(document.syntax.Spelling({"c", key}), "0x" + DumpJson(document.value->ToJson()["c"][key])) << key;
    }
    EXPECT_EQ(document.syntax.Locate({"c", "q"}).line, 1);
    EXPECT_EQ(document.syntax.Locate({"c", "missing"}).line, 3);
    EXPECT_EQ(document.syntax.Spelling({"true", size_t{0}, "r"}), "0x4");
    EXPECT_EQ(document.syntax.Spelling({"true", size_t{1}}), "");
  }
}

TEST(SyntaxTree, IsBuiltAtTheFirstQuestion) {
  std::string text = "a: 1.10";
  const SourceDocument document = ReadDocuments(text).at(0);
  text[5] = '2';
  EXPECT_EQ(document.syntax.Spelling({"a"}), "1.20");
  text[5] = '3';
  EXPECT_EQ(document.syntax.Spelling({"a"}), "1.20");
}

TEST(SyntaxTree, HasNoRootForAnAliasOfNothingOrOfItsOwnParent) {
  for (const char* text : {"*a", "a: *b", "a: &a [*a]", "&a {b: *a}", "a: ["}) {
    EXPECT_EQ(SyntaxTree(text, Dialect::kKubectl).root(), nullptr) << text;
  }
}

TEST(Reader, NamesTheCauseOfAnError) {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 20; ++i)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  const struct {
    std::string text;
    int line;
    const char* cause;
  } cases[] = {
      {"a:\n\tb: 1", 2, "tab"},
      {"a:\n\u00a0\u00a0b: 1", 2, "non-breaking space"},
      {"a: 1\nb:\u00a02\nc: 3", 2, "non-breaking space"},
      {"a: 1\nb: caf\xE9\n", 2, "not valid UTF-8"},
      {"a: 1\nb: \x01\n", 2, "control character"},
      {"a: 1\nb: {{ .Values.b }}", 2, "template"},
      {"{{- if .Values.on }}\na: 1", 1, "template"},
      {"a: 1\nb: [curl, http://a/b?x=1]", 2, "cannot read a ?"},
      {"a: \"\\/\"", 1, "only in JSON"},
      {"a: !!int b", 1, "no !!int"},
      {"a: !!binary aGk", 1, "not base64"},
      {DecodeText(std::string("\xFF\xFE#\0\n\0\x3D\xD8\n\0", 10)), 2, "not valid UTF-16"},
      {DecodeText(std::string("\xFE\xFF\0#\0\n\0", 7)), 2, "not valid UTF-16"},
      {"# c\n\uFEFFa: 1\nb: 2", 2, "byte order mark"},
      {"a: *nowhere", 1, "no anchor"},
      {"a: &a [*a]", 1, "no anchor"},
      {"a: .inf", 1, "JSON cannot hold"},
      {"a: " + std::string(100000, '['), 1, "nests more than"},
      {"--- a: 1", 1, "after ---"},
      {bomb, 7, "aliases expand"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text.substr(0, 40));
    const auto documents = ReadDocuments(c.text);
    ASSERT_TRUE(documents.at(0).error);
    EXPECT_THAT(documents[0].error.value().message, HasSubstr(c.cause));
    EXPECT_EQ(documents[0].error.value().position.line, c.line);
  }
}

TEST(Writer, WritesWhatReadsBackInBothDialects) {
  EXPECT_TRUE(rc::check([] {
    const Json value = {{"v", AnyValue()}};
    const std::string text = WriteYaml(value);
    RC_ASSERT(ReadOneDocument(text, "t") == value);
    RC_ASSERT(ReadOneDocument(text, "t", Dialect::kPyYaml) == value);
  }));
}

TEST(Reader, StopsAtTheMostDocumentsThatItIsAskedFor) {
  EXPECT_EQ(ReadDocuments("a\n---\n---\nb\n---\nc\n", {.max_documents = 2}).back().value->text(), "b");
}

}  // namespace
}  // namespace jobgate::test
