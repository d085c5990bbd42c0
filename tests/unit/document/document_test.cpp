#include <gtest/gtest.h>

#include "document/edits.h"
#include "document/yaml/reader.h"
#include "support/values.h"

namespace jobgate::test {
namespace {

void ListFields(const Field& field, std::vector<Field>& fields) {
  fields.push_back(field);
  for (const Field item : field.items()) ListFields(item, fields);
  for (const auto [key, member] : field.members()) ListFields(member, fields);
}

std::vector<Field> FieldsOf(const Tree& tree) {
  std::vector<Field> fields;
  ListFields(tree.root(), fields);
  return fields;
}

Json::json_pointer PointerTo(const Path& path) {
  Json::json_pointer pointer;
  for (const Path::Step& step : path.steps()) std::visit([&](const auto& each) { pointer /= each; }, step);
  return pointer;
}

TEST(Document, GivesBackWhatItWasMadeOf) {
  EXPECT_TRUE(rc::check([] {
    const Json value = AnyValue(4);
    RC_ASSERT(DumpJson(*MakeDocument(value)) == DumpJson(value));
    RC_ASSERT(*ParseDocument(DumpJson(value)) == *MakeDocument(value));
    const Json other = AnyValue(1);
    RC_ASSERT((*MakeDocument(value) == *MakeDocument(other)) == (value == other));
  }));
}

TEST(DumpJson, WritesWhatTheLibraryDoes) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const Json value = {{"any", AnyValue(3)}, {bytes, {"a\"b\\c\n" + bytes, UINT64_MAX}}};
    // With an indent the library writes it all.
    RC_ASSERT(ParseJson(DumpJson(value)) == ParseJson(DumpJson(value, 1)));
  }));
  const Json value = {{"a", {1, -2.5, true, nullptr, Json::array(), Json::object()}}, {"b\"", "x\n\t\\\u00e9"}};
  EXPECT_EQ(DumpJson(value), value.dump());
}

TEST(Document, IsReadAlikeFromJsonWithAndWithoutNotesOfRepeatedKeys) {
  for (const char* text : {R"({"a": 1, "a": [2]} {"b": "\ud83d\ude00"})", "{a: flow}", "\n\n{\"a\": [}"}) {
    const std::vector<SourceDocument> noted = ReadDocuments(text);
    const std::vector<SourceDocument> plain = ReadDocuments(text, {.notes_repeated_keys = false});
    ASSERT_EQ(plain.size(), noted.size());
    for (size_t i = 0; i < plain.size(); ++i) {
      EXPECT_EQ(DumpJson(*plain[i].value), DumpJson(*noted[i].value));
      EXPECT_EQ(plain[i].line, noted[i].line);
      EXPECT_EQ(plain[i].error.has_value(), noted[i].error.has_value());
    }
  }
}

TEST(Document, SortsKeysAndKeepsTheLastOfTwo) {
  EXPECT_EQ(DumpJson(*ParseDocument(R"({"b":1,"\u00e9":0,"a":2,"b":3,"":4})")),
            "{\"\":4,\"a\":2,\"b\":3,\"\u00e9\":0}");
  std::string text = "{";
  for (int i = 999; i >= 0; --i) text += fmt::format(R"("k{}":{},)", i % 500, i);
  text.back() = '}';
  const Tree tree(ParseDocument(text));
  EXPECT_EQ(tree.root().size(), 500);
  for (int i = 0; i < 500; ++i) EXPECT_EQ(tree.root()[fmt::format("k{}", i)].integer(), i);
}

TEST(Document, TellsNumbersApartByValueAlone) {
  EXPECT_EQ(*ParseDocument("[2]"), *ParseDocument("[2.0]"));
  EXPECT_NE(*ParseDocument("-1"), *ParseDocument("18446744073709551615"));
  EXPECT_NE(*ParseDocument("1"), *ParseDocument("true"));
  EXPECT_EQ(DumpJson(*ParseDocument("18446744073709551615")), "18446744073709551615");
}

TEST(Field, KnowsItsPathFarBelowWhatIsThere) {
  const Tree tree(ParseDocument(R"({"a":[{"b":1}]})"));
  const std::string long_key(300, 'k');
  Field field = tree.root()["a"].item(0);
  Path path = {"a", size_t{0}};
  for (const std::string& key : {std::string("c"), long_key, std::string("")}) {
    for (int i = 0; i < 6; ++i) {
      field = field[key];
      path = path / key;
      EXPECT_FALSE(field);
      EXPECT_EQ(field.path(), path);
    }
  }
}

TEST(Edits, DoWhatTheSameChangesToJsonDoAndLeaveEachEarlierVersion) {
  EXPECT_TRUE(rc::check([] {
    Json model = {{"spec", AnyValue(4)}};
    Edits edits(MakeDocument(model));
    std::vector<std::pair<Document, Json>> versions;
    for (int count = 0; count < 20; ++count) {
      if (PickFrom<int>({0, 0, 1}) == 1) versions.emplace_back(edits.result(), model);
      const Tree tree(MakeDocument(model));
      const Field field = PickFrom(FieldsOf(tree));
      const Path path = field.path();
      Json& at = model[PointerTo(path)];
      const Json value = AnyValue(2);
      if (!path.empty() && PickFrom<int>({0, 0, 0, 1}) == 1 && field) {
        edits.Remove(path);
        model = model.patch({{{"op", "remove"}, {"path", PointerTo(path).to_string()}}});
      } else if (field.is_array()) {
        const size_t index = PickFrom<size_t>({0, 1, 9});
        edits.Insert(path, index, value);
        at.insert(at.begin() + static_cast<ptrdiff_t>(std::min(index, at.size())), value);
      } else if (field.is_object()) {
        const auto key = PickFrom<std::string>({"a", "m", "name", "z", "~~"});
        edits.Set(path / key, value);
        at[key] = value;
      } else if (field) {
        edits.Set(path / "blocked", value);
      }
    }
    versions.emplace_back(edits.result(), model);
    for (const auto& [document, expected] : versions) {
      RC_ASSERT(DumpJson(*document) == DumpJson(expected));
      const Tree tree(document);
      for (const Field& field : FieldsOf(tree)) RC_ASSERT(&tree.root().at(field.path()).cell() == &field.cell());
    }
  }));
}

TEST(Edits, ShareWhatTheyLeaveAlone) {
  const Document original = ParseDocument(R"({"metadata":{"name":"a"},"spec":{"tasks":[1,2]}})");
  Edits edits(original);
  edits.Set({"metadata", "name"}, "a");
  EXPECT_FALSE(edits.changed());
  edits.Set({"metadata", "name"}, "b");
  EXPECT_TRUE(edits.changed());
  EXPECT_EQ(edits.result()->Find("spec")->children().data(), original->Find("spec")->children().data());
}

}  // namespace
}  // namespace jobgate::test
