#pragma once

#include <cstddef>
#include <functional>
#include <stdexcept>

namespace jobgate {

class OverBudget : public std::runtime_error {
 public:
  OverBudget() : std::runtime_error("the review is over its budget") {}
};

// Bounds all that one review derives, merges, adds and reports, so that a small request cannot cost much. It counts
// bytes, and counts a step of a long search as a few bytes. A Budget is open on its own thread while it lives, so the
// code that does the work need not be handed it. With none open, nothing is counted and nothing is thrown.
class Budget {
 public:
  static constexpr size_t kLimit = size_t{64} << 20;
  static constexpr size_t kHeavy = size_t{1} << 20;  // An ordinary job spends a few thousandths of this.

  // `on_heavy` is called once, when the work first passes kHeavy; it may block or throw. A Budget that is made while
  // another is open has no effect.
  explicit Budget(std::function<void()> on_heavy = {});
  ~Budget();
  Budget(const Budget&) = delete;
  Budget& operator=(const Budget&) = delete;

  // Call it before the work, if you can. Throws OverBudget past kLimit.
  static void Spend(size_t bytes);
  // Says that this much is about to be spent, so that `on_heavy` is called before the work and not after it.
  static void Announce(size_t bytes);
  // Gives back the charge for what has been freed.
  static void Refund(size_t bytes);
  static size_t Spent();

 private:
  std::function<void()> on_heavy_;
  size_t spent_ = 0;
};

// Charges a search of a list. Searches of short lists are free, so only a cost that is quadratic adds up.
inline void SpendOnSearch(size_t items) {
  constexpr size_t kShortList = 64;
  constexpr size_t kBytesPerStep = 4;
  if (items > kShortList) Budget::Spend(items * kBytesPerStep);
}

}  // namespace jobgate
