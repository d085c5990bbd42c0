#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace jobgate {

// Works out `left == right` with no call of memcmp, which costs more than comparing a short key does.
[[gnu::always_inline]] inline bool IsSameText(std::string_view left, std::string_view right) {
  const size_t size = left.size();
  if (size != right.size()) return false;
  const auto agree = [&]<typename Word>(size_t at, Word one) {
    Word other = 0;
    std::memcpy(&one, &left[at], sizeof(Word));
    std::memcpy(&other, &right[at], sizeof(Word));
    return one == other;
  };
  // The last word may overlap the one before it.
  if (size < sizeof(uint32_t))
    return size == 0 || (left[0] == right[0] && left[size / 2] == right[size / 2] && left.back() == right.back());
  if (size <= sizeof(uint64_t)) return agree(0, uint32_t{}) && agree(size - sizeof(uint32_t), uint32_t{});
  for (size_t at = 0; at + sizeof(uint64_t) < size; at += sizeof(uint64_t)) {
    if (!agree(at, uint64_t{})) return false;
  }
  return agree(size - sizeof(uint64_t), uint64_t{});
}

}  // namespace jobgate
