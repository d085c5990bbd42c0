#include "https/large_bodies.h"

namespace jobgate {

LargeBodies::Share::~Share() {
  if (bytes_ == 0 && !judging_) return;
  const std::lock_guard lock(all_->mutex_);
  all_->free_bytes_ += bytes_;
  if (!judging_) return;
  all_->judging_ = false;
  all_->turn_ended_.notify_one();
}

bool LargeBodies::Share::GrowTo(size_t bytes) {
  const std::lock_guard lock(all_->mutex_);
  if (bytes - bytes_ > all_->free_bytes_) return false;
  all_->free_bytes_ -= bytes - bytes_;
  bytes_ = bytes;
  return true;
}

bool LargeBodies::Share::AwaitTurn(Deadline deadline) {
  std::unique_lock lock(all_->mutex_);
  judging_ = all_->turn_ended_.wait_until(lock, deadline, [&] { return !all_->judging_; });
  if (judging_) all_->judging_ = true;
  return judging_;
}

}  // namespace jobgate
