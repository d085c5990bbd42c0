#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "diagnose/logs/failure_classes.h"
#include "diagnose/logs/log_lines.h"

namespace jobgate::logs {

// What the pod's status says of the container whose log it is.
struct ContainerEnd {
  std::optional<int64_t> exit_code;  // Nothing while it runs.
  LogTime time;                      // No earlier than its end.
};

// How well a log shows that its container failed by itself. The surer come first.
enum class Certainty {
  kSure,      // An uncaught exception, a fatal signal, or an error and then an exit.
  kLikely,    // An error after which the program said nothing more, and which may yet have been caught.
  kWordless,  // An exit with no error and no peer to blame.
  kStopped,   // A signal from outside, which is also how an operator clears up after a failure.
  kDoubtful,  // An error that the program seems to have survived.
};

// All text in these is masked and printable.
struct OwnError {
  Certainty certainty = Certainty::kSure;
  LogTime time;
  std::string text;   // "KeyError: 'labels'", or "it exited with code 3".
  std::string place;  // "train.py:41"; may be empty.
  std::optional<int> rank;
  std::string host;                             // Where the process ran, if that was not in this container.
  const FailureClass* failure_class = nullptr;  // Null for any other error.
  bool is_programs = false;                     // An exception that names no device and no network.
  bool is_vague = false;                        // An error of a collective that names no reason, and no peer.
  bool is_signal = false;  // Its process died with no word, and someone else noticed that a little later.
  bool is_bare = false;    // The log adds nothing to the container's exit code.
  uint64_t likeness = 0;   // The same for errors that differ only in their numbers.
};

struct PeerError {
  Symptom symptom = Symptom::kPeerClosed;
  LogTime time;
  std::string text;
  std::string peer;                      // The address or the host name that it blames; may be empty.
  std::optional<int64_t> last_enqueued;  // The number of its last collective, by NCCL's watchdog.
  std::optional<int> alone_at_barrier;   // The one task of JAX that came to shut down while the others went on.
};

// What one container's log says of how it ended. With neither error, it is silent.
struct Ending {
  std::optional<OwnError> own;
  std::optional<PeerError> of_peer;
  std::vector<uint64_t> survived;  // The likenesses of some errors after which the program went on.
  std::string last_remark;         // The last line of the program's own, unless that is a warning.
  // The lines that show it; for a silent log, the last few.
  size_t first_line = 0;
  size_t last_line = 0;
};

Ending ReadEnding(std::span<const LogLine> lines, const ContainerEnd& end);

}  // namespace jobgate::logs
