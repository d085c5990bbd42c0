#pragma once

#include <prometheus/counter.h>
#include <prometheus/family.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <string>
#include <string_view>

namespace jobgate {

// Finds a family's counter by its label values. Family::Add locks and builds a map on every call; this does neither
// after the first. Threads may share it.
template <size_t kLabels>
class CounterTable {
 public:
  using Values = std::array<std::string_view, kLabels>;

  CounterTable(prometheus::Family<prometheus::Counter>& family, Values names) : family_(&family), names_(names) {}

  prometheus::Counter& At(const Values& values) {
    size_t hash = 0;
    for (const std::string_view value : values) hash = hash * 31 + std::hash<std::string_view>()(value);
    std::atomic<const Series*>& bucket = buckets_[hash % buckets_.size()];
    for (const Series* series = bucket; series != nullptr; series = series->next) {
      if (std::equal(values.begin(), values.end(), series->values.begin())) return *series->counter;
    }
    return Add(values, bucket);
  }

 private:
  struct Series {
    std::array<std::string, kLabels> values;
    prometheus::Counter* counter = nullptr;
    const Series* next = nullptr;
  };

  // Two threads may both add one series. The family gives them the same counter, so no count is lost.
  prometheus::Counter& Add(const Values& values, std::atomic<const Series*>& bucket) {
    const std::lock_guard lock(mutex_);
    Series& series = series_.emplace_back();
    prometheus::Labels labels;
    for (size_t i = 0; i < kLabels; ++i) labels.emplace(names_[i], series.values[i] = values[i]);
    series.counter = &family_->Add(labels);
    series.next = bucket;
    bucket = &series;
    return *series.counter;
  }

  prometheus::Family<prometheus::Counter>* family_;
  Values names_;
  std::array<std::atomic<const Series*>, 256> buckets_{};
  std::mutex mutex_;
  std::deque<Series> series_;
};

}  // namespace jobgate
