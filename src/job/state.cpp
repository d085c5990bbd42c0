#include "job/state.h"

namespace jobgate {

std::string_view StateName(State state) {
  switch (state) {
    case State::kRunning:
      return "Running";
    case State::kSuspended:
      return "Suspended";
    case State::kSucceeded:
      return "Succeeded";
    case State::kFailed:
      return "Failed";
    case State::kPending:
      break;
  }
  return "Pending";
}

}  // namespace jobgate
