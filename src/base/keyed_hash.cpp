#include "base/keyed_hash.h"

#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <system_error>

namespace jobgate {
namespace {

struct HashKey {
  uint64_t start = 0;
  uint64_t factor = 0;
};

HashKey DrawHashKey() {
  HashKey key;
  if (getentropy(&key, sizeof key) != 0) throw std::system_error(errno, std::generic_category(), "getentropy");
  return key;
}

// Folds the two halves of the product into one, as wyhash does, so that each bit of `word` reaches every other.
uint64_t FoldedProduct(uint64_t word, uint64_t factor) {
  __extension__ using Product = unsigned __int128;
  const Product product = Product{word} * factor;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64U);
}

}  // namespace

size_t KeyedHash::operator()(std::string_view text) const {
  static const HashKey kKey = DrawHashKey();
  const size_t size = text.size();
  uint64_t hash = kKey.start;
  for (uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    hash = FoldedProduct(hash ^ word, kKey.factor);
  }
  uint64_t rest = 0;
  for (const unsigned char byte : text) rest = rest << 8U | byte;
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  return FoldedProduct(FoldedProduct(hash ^ rest, kKey.factor) ^ size, kGoldenRatio);
}

}  // namespace jobgate
