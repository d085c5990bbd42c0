// Runs CEL's own conformance tests, from tests/simple/testdata of github.com/google/cel-spec. The folder holds basic,
// comparisons, conversions, fields, fp_math, integer_math, lists, logic, macros, macros2, optionals, parse, string,
// string_ext and timestamps.

#include <gtest/gtest.h>
#include <re2/re2.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/failure.h"
#include "base/file.h"
#include "cel/collections.h"
#include "cel/expression.h"
#include "cel/print.h"
#include "cel/text_proto.h"

namespace jobgate::cel {
namespace {

Value FromProto(const ProtoField& message, Evaluation& memory) {
  const ProtoField& value = message.fields.at(0);
  if (value.name == "bool_value") return Value::Bool(value.scalar == "true");
  if (value.name == "int64_value") return Value::Int(std::stoll(value.scalar));
  if (value.name == "uint64_value") return Value::Uint(std::stoull(value.scalar));
  if (value.name == "double_value") return Value::Double(std::strtod(value.scalar.c_str(), nullptr));
  if (value.name == "string_value") return Value::String(value.scalar);
  if (value.name == "bytes_value") return Value::Text(Type::kBytes, value.scalar);
  if (value.name == "type_value") return Value::Text(Type::kType, value.scalar);
  if (value.name == "list_value") {
    const std::span<Value> items = memory.Allocate<Value>(value.fields.size());
    for (size_t i = 0; i < items.size(); ++i) items[i] = FromProto(value.fields[i], memory);
    return Value::List(items);
  }
  if (value.name == "map_value") {
    const std::span<Entry> entries = memory.Allocate<Entry>(value.fields.size());
    for (size_t i = 0; i < entries.size(); ++i) {
      entries[i] = {FromProto(*value.fields[i].Find("key"), memory), FromProto(*value.fields[i].Find("value"), memory)};
    }
    return Value::Map(entries);
  }
  EXPECT_EQ(value.name, "null_value");
  return {};
}

// Why the test is left out; empty if it is not.
std::string_view ReasonToLeaveOut(const ProtoField& test) {
  static const re2::RE2 messages(R"(TestAllTypes|google\.protobuf\.\w+\{)");
  static const re2::RE2 unknown_functions(R"(^(f_unknown|a\.\w+)\(.*\|\| true|'\.reverse\()");
  const std::string& source = test.Find("expr")->scalar;
  if (test.Mentions("object_value") || re2::RE2::PartialMatch(source, messages)) return "needs protobuf messages";
  if (re2::RE2::PartialMatch(source, unknown_functions)) return "calls a function that Kubernetes lacks";
  return source == "x || true" ? "needs an undeclared variable to compile" : "";
}

void RunConformanceTest(const ProtoField& test) {
  const std::string& source = test.Find("expr")->scalar;
  SCOPED_TRACE(test.Find("name")->scalar + ": " + source);
  Evaluation evaluation;
  std::vector<Variable> variables;
  std::vector<Value> values;
  for (const ProtoField& binding : test.fields) {
    if (binding.name != "bindings") continue;
    variables.push_back({binding.Find("key")->scalar});
    values.push_back(FromProto(*binding.Find("value")->Find("value"), evaluation));
  }
  const bool fails = test.Find("eval_error") != nullptr;
  try {
    const Expression expression(source, variables);
    const Value result = expression.Evaluate(values, evaluation);
    if (fails) {
      EXPECT_TRUE(result.is_error()) << Print(result);
    } else {
      const ProtoField* expected = test.Find("value");
      // Printed values tell 1 from 1u and 1.0, and NaN equals itself. Maps may be in any order.
      const Value wanted = expected != nullptr ? FromProto(*expected, evaluation) : Value::Bool(true);
      if (!wanted.is(Type::kMap) || !Equal(result, wanted, evaluation)) EXPECT_EQ(Print(result), Print(wanted));
    }
  } catch (const Failure& failure) {
    EXPECT_TRUE(fails) << failure.what();
  }
}

TEST(CelConformance, PassesAllThatNeedsNoProtobuf) {
  const char* named = std::getenv("JOBGATE_CEL_CONFORMANCE");
  const std::filesystem::path folder = named != nullptr ? named : "../shared/cel-conformance";
  if (named == nullptr && !std::filesystem::exists(folder))
    GTEST_SKIP() << "set JOBGATE_CEL_CONFORMANCE to the tests' folder";
  std::map<std::string_view, int> counts;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() != ".textproto") continue;
    SCOPED_TRACE(file.path().string());
    const ProtoField suite = ReadTextProto(ReadFile(file.path()));
    for (const ProtoField& section : suite.fields) {
      for (const ProtoField& test : section.fields) {
        if (test.name != "test") continue;
        const std::string_view reason = ReasonToLeaveOut(test);
        ++counts[reason.empty() ? "run" : reason];
        if (reason.empty()) RunConformanceTest(test);
      }
    }
  }
  // A file that is missing or misread, or a wider reason to leave tests out, changes these.
  const std::map<std::string_view, int> expected = {{"run", 1370},
                                                    {"needs protobuf messages", 113},
                                                    {"calls a function that Kubernetes lacks", 21},
                                                    {"needs an undeclared variable to compile", 1}};
  EXPECT_EQ(counts, expected);
}

}  // namespace
}  // namespace jobgate::cel
