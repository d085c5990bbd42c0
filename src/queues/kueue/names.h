#pragma once

#include <string_view>

// The names of Kueue's that kinds read too. Every layer from job/ up sees this header.
namespace jobgate {

inline constexpr std::string_view kKueueQueueLabel = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view kKueuePriorityLabel = "kueue.x-k8s.io/priority-class";
inline constexpr std::string_view kKueueElasticAnnotation = "kueue.x-k8s.io/elastic-job";
inline constexpr std::string_view kMultiKueue = "kueue.x-k8s.io/multikueue";  // It is a value of managedBy.
inline constexpr std::string_view kKueueManager = "kueue.x-k8s.io/manager";   // It names Kueue's patch in a TrainJob.

}  // namespace jobgate
