#include "webhook/https/request_stream.h"

#include <algorithm>

namespace jobgate {

ssize_t RequestStream::Fill() {
  if (!unread_.empty()) return static_cast<ssize_t>(unread_.size());
  const ssize_t count = connection_->Read(buffer_);
  if (count > 0) unread_ = {buffer_.data(), static_cast<size_t>(count)};
  return count;
}

bool RequestStream::WaitForPeer() {
  Yield();
  if (connection_->Wait(deadline_)) return true;
  fault_ = Fault::kTimedOut;
  return false;
}

bool RequestStream::FillOrWait() {
  // A peer that never pauses must meet the deadline too.
  if (std::chrono::steady_clock::now() > deadline_) {
    fault_ = Fault::kTimedOut;
    return false;
  }
  ssize_t count = Fill();
  while (count == TlsConnection::kMustWait && WaitForPeer()) count = Fill();
  return count > 0;
}

ssize_t RequestStream::read(char* data, size_t size) {
  if (allowance_ == 0 && fault_ == Fault::kNone) fault_ = Fault::kOverAllowance;
  if (fault_ != Fault::kNone || (unread_.empty() && !FillOrWait())) return -1;
  const size_t count = unread_.copy(data, std::min(size, allowance_));
  unread_.remove_prefix(count);
  allowance_ -= count;
  return static_cast<ssize_t>(count);
}

ssize_t RequestStream::write(const char* data, size_t size) {
  ssize_t count = connection_->Write({data, size});
  while (count == TlsConnection::kMustWait && WaitForPeer()) count = connection_->Write({data, size});
  return count > 0 ? count : -1;
}

}  // namespace jobgate
