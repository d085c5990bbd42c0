#include "diagnose/logs/signals.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

namespace jobgate::logs {

std::string DescribeSignal(int number) {
  const Signal* signal = std::ranges::find(kSignals, number, &Signal::number);
  if (signal == std::end(kSignals)) return fmt::format("signal {}", number);
  return fmt::format("signal {} ({}: {})", number, signal->name, signal->description);
}

int SignalOfExitCode(int64_t code) {
  const auto is_it = [code](const Signal& signal) { return signal.number + 128 == code; };
  return std::ranges::any_of(kSignals, is_it) ? static_cast<int>(code - 128) : 0;
}

}  // namespace jobgate::logs
