#include <gmock/gmock.h>

#include "base/text.h"
#include "document/edits.h"
#include "document/patch.h"
#include "kube/names.h"
#include "kube/quantity.h"
#include "support/judge.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

TEST(Quantity, ParsesExactly) {
  const std::pair<const char*, const char*> cases[] = {{"8", "8"},
                                                       {"0.5", "500m"},
                                                       {"+.5", "500m"},
                                                       {"1.", "1"},
                                                       {"1.5Gi", "1536Mi"},
                                                       {"1e3", "1000"},
                                                       {"1E", "1E"},
                                                       {"2E-3", "2m"},
                                                       {"-1k", "-1000"},
                                                       {"1e-20", "1n"},
                                                       {"1024Ki", "1Mi"},
                                                       {"0e999999", "0"},
                                                       {"0.1000000000000000000000000000000000000000001", "100000001n"},
                                                       {"1e999999", "10000000000E"}};
  for (const auto& [text, shortest] : cases) EXPECT_EQ(Quantity::Parse(text).value().str(), shortest) << text;
  for (const char* text : {"", ".", "Gi", "1 Gi", "1GB", "1K", "1gi", "1e", "1e1.5", "--1", "1.2.3", "1e+-3"}) {
    EXPECT_FALSE(Quantity::Parse(text)) << text;
  }
}

TEST(Quantity, SaturatesInsteadOfOverflowing) {
  const Quantity huge = Quantity::Parse(std::string(200000, '9') + "Ei").value();
  EXPECT_EQ((huge * INT64_MAX + huge).units(), INT64_MAX);
  EXPECT_EQ((huge * INT64_MIN).units(), INT64_MIN);
  EXPECT_GT(Quantity(INT64_MAX) * 2, Quantity(INT64_MAX));
}

TEST(Time, ReadsTimesAndDurations) {
  EXPECT_EQ(FormatTime(ParseTime("2026-03-01T00:30:00.123+01:00").value()), "2026-02-28T23:30:00Z");
  for (const char* text : {"", "2026-02-30T00:00:00Z", "2026-01-01", "2026-01-01T00:00:00"})
    EXPECT_FALSE(ParseTime(text));
  EXPECT_EQ(ParseDuration("1h30m"), std::chrono::minutes(90));
  EXPECT_EQ(ParseDuration("-1.5s"), std::chrono::milliseconds(-1500));
  for (const char* text : {"", "5", "1d", "h", "9999999h"}) EXPECT_FALSE(ParseDuration(text)) << text;
}

TEST(Text, KeepsUsersTextOnOnePrintableLine) {
  EXPECT_EQ(Quote("a\"\n\x1b[31m\u202e\xFF\u00e9"), "\"a\\\"\\n\\u001b[31m\\u202e\\xff\u00e9\"");
  EXPECT_EQ(Shorten("a\u00e9\u00e9", 2), "a...");
  EXPECT_EQ((Path{"a", size_t{1}, "b.c/d", "e"}).str(), "a[1][\"b.c/d\"].e");
}

TEST(Field, KnowsThePathOfWhatIsMissing) {
  const Json value = Yaml("{a: [{b: 1}], z: null}");
  const Tree tree(value);
  EXPECT_EQ(tree.root()["a"].item(0)["b"]["c"]["d"].path().str(), "a[0].b.c.d");
  EXPECT_EQ(tree.root()[std::string("a long key that is on the heap")].path().str(),
            "[\"a long key that is on the heap\"]");
  EXPECT_FALSE(tree.root()["z"]);
  EXPECT_TRUE(tree.root()["z"].is_null());
}

TEST(Image, FindsTheRegistryAsARuntimeWould) {
  const std::pair<const char*, const char*> cases[] = {
      {"ubuntu", "docker.io library/ubuntu "},
      {"ubuntu:22.04", "docker.io library/ubuntu 22.04"},
      {"acme/train:1", "docker.io acme/train 1"},
      {"registry.example.com:5000/a/b:v1", "registry.example.com:5000 a/b v1"},
      {"registry.example.com.evil.io/x", "registry.example.com.evil.io x "},
      {"registry.example.com:5000", "docker.io library/registry.example.com 5000"},
      {"localhost/x", "localhost x "},
      {"index.docker.io/ubuntu", "docker.io library/ubuntu "}};
  for (const auto& [text, parts] : cases) {
    const ImageReference image = ParseImage(text).value();
    EXPECT_EQ(image.registry + " " + image.repository + " " + image.tag, parts);
  }
  for (const char* text :
       {"", "a b", "acme/Train", "https://r.io/x", "r.io/x@sha256:12", "r.io/../x", "r.io@evil.io/x", "x:"}) {
    EXPECT_FALSE(ParseImage(text)) << text;
  }
}

TEST(JsonPatch, TurnsAnyValueIntoAnyOther) {
  EXPECT_TRUE(rc::check([] {
    const Json from = {{"v", AnyValue(3)}};
    const Json to = {{"v", AnyValue(3)}};
    RC_ASSERT(from.patch(Patch(Cells(from), Cells(to)).ToJson()) == to);
  }));
  EXPECT_EQ(Patch(Cells(Yaml("a: [1, 2]")), Cells(Yaml("a: [0, 1, 2]"))).ToJson(),
            Yaml("[{op: add, path: /a/0, value: 0}]"));
}

}  // namespace
}  // namespace jobgate::test
