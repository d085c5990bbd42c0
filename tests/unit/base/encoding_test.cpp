#include "base/encoding.h"

#include <gtest/gtest.h>

#include <random>

#include "base/ip_address.h"

namespace jobgate::test {
namespace {

TEST(Base64, TakesWhatGoTakes) {
  EXPECT_EQ(DecodeBase64("aGVs\r\nbG8=\n"), "hello");
  EXPECT_EQ(DecodeBase64("aGl="), "hi");
  for (const char* text : {"aGk", "aG k=", " aGk=   ", "aGk=aGk=", "aGk=-", "a===", "====", "a-_a"}) {
    EXPECT_EQ(DecodeBase64(text), std::nullopt) << text;
  }
}

// `lint --fix` must not change the bytes of a broken document beside the one that it fixes.
TEST(Encodings, GiveBackAnyBytes) {
  constexpr std::string_view kBytes("\0a\xD8\xDB\xDC\xDF\xFF\xE9", 8);
  std::mt19937 random(1);
  for (int round = 0; round < 500; ++round) {
    std::string bytes(random() % 12, '\0');
    for (char& byte : bytes) byte = kBytes[random() % kBytes.size()];
    EXPECT_EQ(DecodeBase64(EncodeBase64(bytes)), bytes);
    for (const std::string mark : {"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
      EXPECT_EQ(EncodeTextLike(mark + bytes, DecodeText(mark + bytes)), mark + bytes);
    }
  }
}

TEST(Utf8, RefusesOverlongFormsSurrogatesAndCutCharacters) {
  EXPECT_EQ(FirstCharacter("\u20ac\u20ac").code, U'\u20ac');
  EXPECT_EQ(FirstCharacter("\U0001F600").bytes, 4U);
  for (const char* text : {"\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82", "\x80"}) {
    EXPECT_EQ(FirstCharacter(text).bytes, 0U);
  }
}

TEST(IpAddress, CoversOnlyItsOwnFamilyAndRange) {
  const IpAddress range = ParseCidr("10.1.0.1/17").value();
  EXPECT_TRUE(range.Covers(ParseIpAddress("10.1.127.255").value()));
  EXPECT_FALSE(range.Covers(ParseIpAddress("10.1.128.0").value()));
  EXPECT_FALSE(ParseCidr("::/0").value().Covers(range));
  for (const char* text : {"10.0.0.0", "10.0.0.0/33", "10.0.0.0/", "010.0.0.0/8"})
    EXPECT_FALSE(ParseCidr(text)) << text;
}

}  // namespace
}  // namespace jobgate::test
