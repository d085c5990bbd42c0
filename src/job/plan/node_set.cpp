#include "job/plan/node_set.h"

#include <algorithm>

namespace jobgate::fit {

NodeSet NodeSet::Range(uint32_t first, uint32_t count) {
  NodeSet range;
  range.first_word_ = count > 0 ? first / kWordBits : 0;
  for (uint32_t at = first, end = first + count; at < end;) {
    const uint32_t bits = std::min(end - at, kWordBits - at % kWordBits);
    range.words_.push_back(~uint64_t{0} >> (kWordBits - bits) << (at % kWordBits));
    at += bits;
  }
  return range;
}

void NodeSet::Cover(uint32_t first, uint32_t end) {
  if (empty()) first_word_ = first;
  if (first < first_word_) words_.insert(words_.begin(), std::exchange(first_word_, first) - first, 0);
  if (end > end_word()) words_.resize(end - first_word_);
}

void NodeSet::Trim() {
  while (!empty() && words_.back() == 0) words_.pop_back();
  const auto first = std::ranges::find_if(words_, [](uint64_t word) { return word != 0; });
  first_word_ = empty() ? 0 : first_word_ + static_cast<uint32_t>(first - words_.begin());
  words_.erase(words_.begin(), first);
}

void NodeSet::Insert(uint32_t node) {
  Cover(node / kWordBits, node / kWordBits + 1);
  words_[node / kWordBits - first_word_] |= uint64_t{1} << (node % kWordBits);
}

void NodeSet::Erase(uint32_t node) {
  if (!contains(node)) return;
  words_[node / kWordBits - first_word_] &= ~(uint64_t{1} << (node % kWordBits));
  Trim();
}

int64_t NodeSet::size() const { return CountCommon(*this); }

bool NodeSet::contains(uint32_t node) const {
  const uint32_t index = node / kWordBits;
  return index >= first_word_ && index < end_word() && (WordAt(index) >> (node % kWordBits) & 1U) != 0;
}

uint32_t NodeSet::first() const { return first_word_ * kWordBits + std::countr_zero(words_.front()); }

std::pair<std::span<const uint64_t>, std::span<const uint64_t>> NodeSet::Overlap(const NodeSet& other) const {
  const uint32_t first = std::max(first_word_, other.first_word_);
  const uint32_t end = std::min(end_word(), other.end_word());
  if (first >= end) return {};
  return {std::span(words_).subspan(first - first_word_, end - first),
          std::span(other.words_).subspan(first - other.first_word_, end - first)};
}

int64_t NodeSet::CountCommon(const NodeSet& other, int64_t enough) const {
  const auto [mine, theirs] = Overlap(other);
  int64_t count = 0;
  for (size_t i = 0; i < mine.size(); ++i) {
    // Most pairs have nothing in common, and popcount is a library call in a build for any processor.
    if ((mine[i] & theirs[i]) == 0) continue;
    count += std::popcount(mine[i] & theirs[i]);
    if (count >= enough) break;
  }
  return count;
}

NodeSet NodeSet::operator&(const NodeSet& other) const {
  const auto [mine, theirs] = Overlap(other);
  NodeSet both;
  both.first_word_ = std::max(first_word_, other.first_word_);
  both.words_.assign(mine.begin(), mine.end());
  for (size_t i = 0; i < mine.size(); ++i) both.words_[i] &= theirs[i];
  both.Trim();
  return both;
}

NodeSet NodeSet::operator|(const NodeSet& other) const {
  NodeSet either = *this;
  either |= other;
  return either;
}

NodeSet NodeSet::operator-(const NodeSet& other) const {
  NodeSet rest = *this;
  const std::span<const uint64_t> theirs = Overlap(other).second;
  const size_t start = std::max(first_word_, other.first_word_) - first_word_;
  for (size_t i = 0; i < theirs.size(); ++i) rest.words_[start + i] &= ~theirs[i];
  rest.Trim();
  return rest;
}

NodeSet& NodeSet::operator|=(const NodeSet& other) {
  if (other.empty()) return *this;
  if (empty()) return *this = other;
  Cover(other.first_word_, other.end_word());
  const size_t start = other.first_word_ - first_word_;
  for (size_t i = 0; i < other.words_.size(); ++i) words_[start + i] |= other.words_[i];
  return *this;
}

}  // namespace jobgate::fit
