#include "lint/locator.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>

#include "base/text.h"
#include "document/yaml/text_index.h"

namespace jobgate::test {
namespace {

TEST(TextIndex, AgreesWithCountingFromTheStart) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<std::string> alphabet = {"a", "a", "\u00e9", "\u20ac", "\U0001F600", "\n"};
    std::string text;
    std::vector<std::tuple<size_t, int, int>> expected;
    int line = 1;
    int column = 1;
    for (const int seed : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 600))) {
      for (int i = 0; i <= seed % 7; ++i, ++column) {
        expected.emplace_back(text.size(), line, column);
        text += alphabet[seed % alphabet.size()];
        if (text.back() == '\n') std::tie(line, column) = std::pair(line + 1, 0);
      }
    }
    expected.emplace_back(text.size(), line, column);
    const TextIndex index(text);
    std::vector<std::tuple<size_t, int, int>> found;
    for (size_t count = 0; count < expected.size(); ++count) {
      const size_t offset = index.OffsetAfter(count);
      found.emplace_back(offset, index.LineAt(offset), index.ColumnAt(offset));
    }
    RC_ASSERT(found == expected);
  }));
}

// Counting through the line for each finding is what would make a one-line List quadratic. To show that it does not
// happen, the start of the line is overwritten with bytes that would spoil any such count.
TEST(Locator, DoesNotCountThroughALongLineAgain) {
  std::string text = R"({"note": ")";
  for (int i = 0; i < 5000; ++i) text += "\u00e9";
  text += R"(", "replicas": -1})";
  const std::vector<SourceDocument> documents = ReadDocuments(text);
  Locator locator(text, Dialect::kKubectl);
  const auto excerpt = [&] {
    Result result;
    locator.Attach({{.rule = "schema/value", .path = {"replicas"}}}, documents[0], {}, result);
    return result.findings[0].excerpt;
  };
  const std::string first = excerpt();
  EXPECT_THAT(first, testing::EndsWith("\u00e9\", \"replicas\": -1}"));
  std::fill_n(text.begin(), 9000, '\x80');
  EXPECT_EQ(excerpt(), first);
}

TEST(Locator, KnowsTheColumnOfEachObjectInAStreamOnOneLine) {
  const std::string text = "{\"a\": \"\u00e9\"} {\"b\": 1} {\"c\": 1,\n \"d\": 2}";
  const std::vector<SourceDocument> documents = ReadDocuments(text);
  Locator locator(text, Dialect::kKubectl);
  EXPECT_EQ(locator.Find(documents[1], {"b"}).column, 13);
  EXPECT_EQ(locator.Find(documents[2], {"c"}).column, 22);
  EXPECT_EQ(locator.Find(documents[2], {"d"}).column, 2);
}

TEST(DumpJson, EscapesWhatATerminalWouldObey) {
  const Json value = {{"k\u202e", "\x7f\u0085\u009b[2J \u061c\u200f\u2028\u2066 \u00a0\u00e9\u20ac"}};
  EXPECT_EQ(DumpJson(value),
            "{\"k\\u202e\":\"\\u007f\\u0085\\u009b[2J \\u061c\\u200f\\u2028\\u2066 \u00a0\u00e9\u20ac\"}");
  EXPECT_EQ(ParseJson(DumpJson(value)), value);
}

}  // namespace
}  // namespace jobgate::test
