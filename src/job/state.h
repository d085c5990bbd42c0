#pragma once

#include <string>
#include <string_view>

namespace jobgate {

enum class State { kPending, kRunning, kSuspended, kSucceeded, kFailed };

// A job's state in terms that every kind shares. The default is what is known of a job that has no status.
struct JobState {
  State state = State::kPending;
  std::string reason = "NoStatus";  // It is one word, and is never empty.
  std::string message;
};

std::string_view StateName(State state);
inline bool IsTerminal(State state) { return state == State::kSucceeded || state == State::kFailed; }

// Returns the state after seeing `observed`. A terminal state is never left.
inline JobState Advance(const JobState& previous, const JobState& observed) {
  return IsTerminal(previous.state) ? previous : observed;
}

}  // namespace jobgate
