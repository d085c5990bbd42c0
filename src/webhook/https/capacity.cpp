#include "webhook/https/capacity.h"

namespace jobgate {

bool Capacity::Share::Hold(size_t amount, Deadline deadline) {
  if (amount == held_) return true;
  std::unique_lock lock(capacity_->mutex_);
  if (!capacity_->released_.wait_until(lock, deadline, [&] { return amount <= held_ + capacity_->free_; }))
    return false;
  capacity_->free_ = capacity_->free_ + held_ - amount;
  if (amount < held_) capacity_->released_.notify_one();
  held_ = amount;
  return true;
}

}  // namespace jobgate
