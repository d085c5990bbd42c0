#include <gmock/gmock.h>

#include "base/failure.h"
#include "support/judge.h"
#include "validate/schema/schema.h"

namespace jobgate::test {
namespace {

size_t CountFaults(std::string_view schema, std::string_view value) {
  Findings found;
  Schema::FromCrd({{"properties", {{"spec", Yaml(schema)}}}})
      .Check(Tree(Cells({{"spec", Yaml(value)}})).root(), {.enforced_by_crd = true}, found);
  return found.Take().size();
}

TEST(CrdSchema, FindsARepeatAcrossAnItemThatIsOnlySpeltAlike) {
  const char* set = "{type: array, x-kubernetes-list-type: set, items: {x-kubernetes-int-or-string: true}}";
  EXPECT_EQ(CountFaults(set, "[80, '80']"), 0);
  EXPECT_EQ(CountFaults(set, "[80, '80', 80]"), 1);
}

TEST(CrdSchema, CountsItemsAndMembers) {
  EXPECT_EQ(CountFaults("{minItems: 2, maxItems: 2, maxProperties: 0}", "[1, 2]"), 0);
  EXPECT_EQ(CountFaults("{minItems: 3}", "[1, 2]"), 1);
  EXPECT_EQ(CountFaults("{maxProperties: 1}", "{a: 1, b: 2}"), 1);
}

TEST(CrdSchema, ThatIsMalformedNamesItsKeyword) {
  for (const std::string keyword : {"minItems", "type", "required", "properties"}) {
    EXPECT_THAT([&] { CountFaults("{" + keyword + ": [1]}", "[]"); },
                testing::ThrowsMessage<Failure>(testing::HasSubstr("\"" + keyword + "\" must be")));
  }
}

}  // namespace
}  // namespace jobgate::test
