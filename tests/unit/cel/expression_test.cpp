#include "cel/expression.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/failure.h"
#include "cel/collections.h"
#include "cel/print.h"

namespace jobgate::cel {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

// The printed result, with `team` a closed map and `any` an open one.
std::string Outcome(const std::string& source) {
  static const Shape count{.types = Only(Type::kInt)};
  static const Shape amount{.types = Only(Type::kQuantity)};
  static const Shape member{
      .types = Only(Type::kMap), .name = "member", .fields = {{"gpus", &count}, {"memory", &amount}}};
  static const Shape members{.types = Only(Type::kList), .element = &member};
  static const Shape team{.types = Only(Type::kMap), .name = "team", .fields = {{"members", &members}}};
  static const Document team_json =
      ParseDocument(R"({"members": [{"gpus": 8, "memory": "1.5Gi"}, {"gpus": 2, "memory": 1024}]})");
  static const Document any_json =
      ParseDocument(R"({"n": 3, "empty": null, "text": "a-b", "list": [1, 2.5], "map": {"k": "v"}})");
  const std::vector<Variable> variables = {{"team", &team}, {"any"}};
  try {
    const Expression expression(source, variables);
    Evaluation evaluation;
    const std::vector<Value> values = {FromCell(*team_json, &team, evaluation),
                                       FromCell(*any_json, nullptr, evaluation)};
    const Value result = expression.Evaluate(values, evaluation);
    return result.is_error() ? "error: " + std::string(result.text()) : Print(result);
  } catch (const Failure& failure) {
    return failure.what();
  }
}

std::string Repeat(std::string_view text, int times) {
  std::string repeated;
  for (int i = 0; i < times; ++i) repeated += text;
  return repeated;
}

TEST(CelExpression, ReadsJsonInPlace) {
  for (const auto& [source, printed] : Cases{
           {"any.list", "[1, 2.5]"},
           {"any.map == {'k': 'v'}", "true"},
           {"[has(any.empty), any.?empty.hasValue(), 'empty' in any, any.empty == null]",
            "[false, false, false, true]"},
           {"any.size()", "4"},
           {"any.?absent.deeper.orValue(7)", "7"},
           {"any.map.transformMap(k, v, k + v)", R"({"k": "kv"})"},
           {"team.members.map(m, m.gpus).sum()", "10"},
           {"team.members.map(m, m.memory)", R"([quantity("1536Mi"), quantity("1024")])"},
           {"team.members[0].memory.asInteger()", "1610612736"},
           {"team.members.sortBy(m, m.gpus)[0].gpus", "2"},
           {"any.list.all(any, any > 0) && [1].all(any, .any.n == 3)", "true"},
       }) {
    EXPECT_EQ(Outcome(source), printed) << source;
  }
}

TEST(CelExpression, SaysWhereAndWhyItDoesNotCompile) {
  for (const auto& [source, message] : Cases{
           {"any.n >\n  ", "line 2, column 3: expected a value, but found the end"},
           {"'é' = 1", R"(line 1, column 5: unexpected "="; did you mean "=="?)"},
           {"true and false", R"(did you mean "&&"?)"},
           {"taem.members", R"(line 1, column 1: unknown variable "taem"; did you mean "team"?)"},
           {"any.text.startswith('a')", R"(column 10: unknown function "startswith"; did you mean "startsWith"?)"},
           {"sets.contain([], [])", R"(did you mean "sets.contains"?)"},
           {"team.member", R"(column 6: team has no field "member"; did you mean "members"?)"},
           {"has(team.member)", "team has no field"},
           {"team['member']", "team has no field"},
           {"team.members.all(m, m.gpu > 1)", R"(column 23: member has no field "gpu"; did you mean "gpus"?)"},
           {"team.members.filter(m, true)[?0].gpu", "member has no field"},
           {"any.text.split()", "is called as string.split(string) or string.split(string, int)"},
           {"any.list.all(true)", "is called as items.all(item, expression)"},
           {"any.text.matches('(')", "column 18: not a regular expression"},
           {"any.text.matches('\\d')", "unknown escape"},
           {"team.members[0].memory < 64Gi", R"(write quantity("64Gi"))"},
           {"team.members[0].memory < 64", "compare quantities with isLessThan()"},
           {"team.members[0].gpus == '8'", R"("==" does not apply to int and string)"},
           {"team.members[0].memory.isLessThan(quantity('64GB'))", R"("64GB" is not a quantity)"},
           {"any.?n && true", "use hasValue() or orValue()"},
       }) {
    EXPECT_THAT(Outcome(source), testing::AllOf(testing::StartsWith("line "), HasSubstr(message))) << source;
  }
}

TEST(CelExpression, SaysWhyItFailsToEvaluate) {
  for (const auto& [source, message] : Cases{
           {"any.map.ticket", R"(error: any.map has no key "ticket")"},
           {"any.list[2]", "error: any.list has no item 2"},
           {"any.n.x", "error: any.n is of type int, not map"},
           {"any.n * 1.5", R"(error: "*" does not apply to int and double; convert one with double() or int())"},
           {"any.n / 0 > 1 || false", "error: division by zero"},
       }) {
    EXPECT_EQ(Outcome(source), message) << source;
  }
}

TEST(CelExpression, BoundsDepth) {
  for (const std::string& source : {Repeat("(", 5000), Repeat("[", 5000), "any" + Repeat(".a", 5000),
                                    "1" + Repeat("+1", 5000), Repeat("true?1:", 5000) + "1"}) {
    EXPECT_THAT(Outcome(source), HasSubstr("nested over 250 deep")) << source.substr(0, 20);
  }
  EXPECT_EQ(Outcome(Repeat("any.n == 0 || ", 500) + "true"), "true");
  EXPECT_THAT(Outcome(Repeat(" ", 100'001)), HasSubstr("bytes long"));
  EXPECT_THAT(Outcome("[1]" + Repeat(".map(x, [[[[[x]]]]])", 60) + ".all(x, x == x)"), HasSubstr("nested too deeply"));
}

TEST(CelExpression, BoundsCostEvenUnderOr) {
  const std::string doubled_text = "['ab']" + Repeat(".map(x, x + x)", 40);
  const std::string doubled_list = "[1]" + Repeat(".map(x, [x, x])", 40);
  for (const std::string& source : std::vector<std::string>{
           "lists.range(9000000000000).size() > 0",
           "lists.range(2000).all(a, lists.range(2000).all(b, true))",
           doubled_text + ".size() > 0",
           doubled_list + ".all(x, x == x)",
           "'%s'.format(" + doubled_list + ") == ''",
           "['aaaaaaaaaa']" + Repeat(".map(x, x.replace('a', x))", 5) + " == []",
           "['ab']" + Repeat(".map(x, x + x)", 16) + "[0].matches('(a|b){500}c')",
       }) {
    EXPECT_EQ(Outcome(source + " || true"), "error: it costs too much to evaluate") << source;
  }
}

TEST(CelExpression, ChargesForQuotingALongValueInAnError) {
  const Variable variables[] = {{"text"}};
  const std::string text = Repeat("a=", 2000);
  const Value values[] = {Value::String(text)};
  for (const char* source : {"isIP(text)", "cidr(text)", "{'a': 1}[text]", "int(text)", "quantity(text)",
                             "semver(text)", "timestamp(text)", "duration(text)"}) {
    Evaluation evaluation;
    Expression(source, variables).Evaluate(values, evaluation);
    EXPECT_GT(evaluation.cost(), 2000) << source;
  }
}

TEST(CelExpression, WordsOnlyTheErrorThatItReports) {
  const Variable variables[] = {{"text"}};
  const std::string text = Repeat("y ", 2100);
  const Value values[] = {Value::String(text)};
  // Quote spends of the review's budget for all that it masks.
  const auto masked = [&](const std::string& source, bool fails) {
    const Expression expression(source, variables);
    const Budget budget;
    Evaluation evaluation;
    EXPECT_EQ(expression.Evaluate(values, evaluation).is_error(), fails) << source;
    return Budget::Spent();
  };
  for (const std::string failing : {"{'a': 1}[text] > 0", "int(text) > 0", "quantity(text).isInteger()", "text > 1"}) {
    EXPECT_EQ(masked("lists.range(50).all(i, " + failing + " || true)", false), 0) << failing;
    EXPECT_GT(masked(failing, true), 0) << failing;
    EXPECT_EQ(masked("lists.range(50).all(i, " + failing + ")", true), masked(failing, true)) << failing;
  }
}

TEST(CelExpression, KnowsTimeZonesBeyondTheirLastListedChange) {
  EXPECT_EQ(Outcome("['2090-01-15T12:00:00Z', '2090-07-15T12:00:00Z'].map(t, ['Europe/Paris', 'Australia/Sydney']"
                    ".map(zone, timestamp(t).getHours(zone)))"),
            "[[13, 23], [14, 22]]");
  // cctz itself would take each of these but the last two.
  for (const std::string zone : {"../zoneinfo/UTC", "Europe/../UTC", "/usr/share/zoneinfo/UTC", "localtime", "libc:UTC",
                                 "Fixed/UTC+01:00:00", "Europe", "Europe/Nowhere"}) {
    EXPECT_THAT(Outcome("timestamp(0).getHours('" + zone + "')"), HasSubstr("unknown time zone")) << zone;
  }
  EXPECT_EQ(Outcome("duration('4.35s') == duration('4350ms')"), "true");
}

}  // namespace
}  // namespace jobgate::cel
