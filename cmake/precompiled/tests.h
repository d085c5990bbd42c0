// What nearly every folder of tests includes. See cmake/Precompiled.cmake.
#pragma once

#include <gmock/gmock.h>

#include "sources.h"

// Never called, like InstantiateCommonTemplates.
inline void InstantiateCommonAssertions(const std::string& text, const std::vector<std::string>& lines,
                                        const nlohmann::json& value) {
  EXPECT_EQ(text, text);
  EXPECT_EQ(text.size(), 1);
  EXPECT_EQ(lines, lines);
  EXPECT_EQ(value, value) << text << value;
  EXPECT_THAT(text, testing::HasSubstr("a"));
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("a")));
  EXPECT_THAT(lines, testing::IsEmpty());
  EXPECT_THAT(lines, testing::ElementsAre("a"));
  EXPECT_THAT(lines, testing::Contains(testing::HasSubstr("a")));
  EXPECT_THAT(lines, testing::ElementsAreArray(lines));
  EXPECT_THAT(lines, testing::UnorderedElementsAreArray(lines));
}
