#pragma once

#include <memory>
#include <mutex>

namespace jobgate {

// A value that one thread replaces while others use it. The lock is held only to copy a pointer.
template <typename T>
class Latest {
 public:
  std::shared_ptr<T> Get() const {
    const std::lock_guard lock(mutex_);
    return value_;
  }
  void Set(std::shared_ptr<T> value) {
    const std::lock_guard lock(mutex_);
    value_.swap(value);
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<T> value_;
};

}  // namespace jobgate
