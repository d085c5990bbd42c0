#pragma once

#include <string_view>
#include <unordered_map>
#include <unordered_set>

namespace jobgate {

// Hashes text with a key that each process draws at random. std::hash is the same everywhere, so a tenant could choose
// names that all fall into one bucket, and make a table's cost quadratic.
struct KeyedHash {
  size_t operator()(std::string_view text) const;
};

// Use these for text that a tenant wrote. Their order differs from run to run, so no output may depend on it.
template <typename Text>
using TextSet = std::unordered_set<Text, KeyedHash>;
template <typename Text, typename Value>
using TextMap = std::unordered_map<Text, Value, KeyedHash>;

}  // namespace jobgate
