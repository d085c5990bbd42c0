#include "base/budget.h"

#include <algorithm>
#include <utility>

namespace jobgate {
namespace {

thread_local Budget* open_budget = nullptr;

}  // namespace

Budget::Budget(std::function<void()> on_heavy) : on_heavy_(std::move(on_heavy)) {
  if (open_budget == nullptr) open_budget = this;
}

Budget::~Budget() {
  if (open_budget == this) open_budget = nullptr;
}

void Budget::Spend(size_t bytes) {
  if (open_budget == nullptr) return;
  if (bytes > kLimit - open_budget->spent_) throw OverBudget();
  Announce(bytes);
  open_budget->spent_ += bytes;
}

void Budget::Announce(size_t bytes) {
  if (open_budget == nullptr || open_budget->spent_ + bytes <= kHeavy || !open_budget->on_heavy_) return;
  std::exchange(open_budget->on_heavy_, nullptr)();
}

void Budget::Refund(size_t bytes) {
  if (open_budget != nullptr) open_budget->spent_ -= std::min(bytes, open_budget->spent_);
}

size_t Budget::Spent() { return open_budget == nullptr ? 0 : open_budget->spent_; }

}  // namespace jobgate
