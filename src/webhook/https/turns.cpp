#include "webhook/https/turns.h"

#include <algorithm>

namespace jobgate {

bool Turns::Turn::Take(std::string_view tenant, size_t bytes, Deadline deadline) {
  std::unique_lock lock(turns_->mutex_);
  std::list<Line>& lines = turns_->lines_;
  taken_ = lines.empty();
  auto line = std::ranges::find(lines, tenant, &Line::tenant);
  if (line == lines.end()) line = lines.insert(lines.end(), {.tenant = std::string(tenant)});
  if (taken_) return true;
  const Limits& limits = turns_->limits_;
  const size_t shares = lines.size() == 1 ? limits.shares_alone : 1;
  if (!line->waiting.empty() &&
      (line->waiting.size() >= shares * limits.requests || line->bytes + bytes > shares * limits.bytes))
    return false;

  line->waiting.push_back(this);
  line->bytes += bytes;
  given_.wait_until(lock, deadline, [this] { return taken_; });
  line->bytes -= bytes;
  line->waiting.remove(this);
  if (line->waiting.empty() && line != lines.begin()) lines.erase(line);
  return taken_;
}

Turns::Turn::~Turn() {
  if (!taken_) return;
  const std::lock_guard lock(turns_->mutex_);
  std::list<Line>& lines = turns_->lines_;
  if (lines.front().waiting.empty()) {
    lines.pop_front();
  } else {
    lines.splice(lines.end(), lines, lines.begin());
  }
  if (lines.empty()) return;
  Turn& next = *lines.front().waiting.front();
  next.taken_ = true;
  next.given_.notify_one();
}

size_t Turns::waiting() const {
  const std::lock_guard lock(mutex_);
  size_t count = 0;
  for (const Line& line : lines_) count += line.waiting.size();
  return count;
}

}  // namespace jobgate
