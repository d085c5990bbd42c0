#pragma once

#include <bit>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace jobgate::fit {

// Holds some of a cluster's nodes by their numbers in a NodeIndex. It has a bit for each, from its first to its last.
class NodeSet {
 public:
  static NodeSet Range(uint32_t first, uint32_t count);

  void Insert(uint32_t node);
  void Erase(uint32_t node);

  bool empty() const { return words_.empty(); }
  int64_t size() const;
  bool contains(uint32_t node) const;
  // Calls `visit` with each number, in order.
  void ForEach(const auto& visit) const {
    for (uint32_t index = first_word_; index < end_word(); ++index) {
      for (uint64_t bits = WordAt(index); bits != 0; bits &= bits - 1)
        visit(index * kWordBits + static_cast<uint32_t>(std::countr_zero(bits)));
    }
  }
  // The set must not be empty.
  uint32_t first() const;
  // Counts those that are in both, and stops once there are `enough`.
  int64_t CountCommon(const NodeSet& other, int64_t enough = INT64_MAX) const;

  NodeSet operator&(const NodeSet& other) const;
  NodeSet operator|(const NodeSet& other) const;
  NodeSet operator-(const NodeSet& other) const;
  NodeSet& operator|=(const NodeSet& other);
  bool operator==(const NodeSet& other) const = default;

 private:
  static constexpr uint32_t kWordBits = 64;

  uint32_t end_word() const { return first_word_ + static_cast<uint32_t>(words_.size()); }
  // The word must be one that the set holds.
  uint64_t WordAt(uint32_t index) const { return words_[index - first_word_]; }
  // Returns the words that both sets hold, as this one has them and as the other does.
  std::pair<std::span<const uint64_t>, std::span<const uint64_t>> Overlap(const NodeSet& other) const;
  void Cover(uint32_t first, uint32_t end);
  void Trim();

  uint32_t first_word_ = 0;
  std::vector<uint64_t> words_;  // Neither the first nor the last is zero.
};

}  // namespace jobgate::fit
