#include "base/same_text.h"

#include <gtest/gtest.h>

#include <string>

namespace jobgate::test {
namespace {

TEST(IsSameText, SeesEachByteOfEveryLength) {
  for (size_t size = 0; size < 40; ++size) {
    const std::string text(size, 'a');
    EXPECT_TRUE(IsSameText(text, std::string(text)));
    EXPECT_FALSE(IsSameText(text, text + "a"));
    for (size_t at = 0; at < size; ++at) EXPECT_FALSE(IsSameText(text, std::string(text).replace(at, 1, "b"))) << size;
  }
}

}  // namespace
}  // namespace jobgate::test
