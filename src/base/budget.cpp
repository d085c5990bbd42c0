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

size_t Footprint(const Json& value) {
  constexpr size_t kBytesPerValue = 64;
  size_t bytes = kBytesPerValue;
  if (value.is_string()) {
    bytes += value.get_ref<const std::string&>().size();
  } else if (value.is_array()) {
    for (const Json& item : value.get_ref<const Json::array_t&>()) bytes += Footprint(item);
  } else if (value.is_object()) {
    for (const auto& [key, member] : value.get_ref<const Json::object_t&>()) bytes += key.size() + Footprint(member);
  }
  return bytes;
}

}  // namespace jobgate
