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
  std::optional<int64_t> exit_code;  // It is empty while the container runs.
  LogTime time;                      // The container ended at this time, or earlier.
};

// Says how well a log shows that its container failed by itself. The surest value comes first.
enum class Certainty {
  kSure,      // An uncaught exception, a fatal signal, or an error and then an exit.
  kLikely,    // An error after which the program said nothing more, and which may yet have been caught.
  kWordless,  // An exit with no error and no peer to blame.
  kStopped,   // A signal from outside, which is also how an operator clears up after a failure.
  kDoubtful,  // An error that the program seems to have survived.
};

// A failure that began in this container. All text in it, and in the types below, is masked and printable.
struct OwnError {
  Certainty certainty = Certainty::kSure;
  LogTime time;
  std::string text;   // "KeyError: 'labels'", or "it exited with code 3".
  std::string place;  // It looks like "train.py:41", and may be empty.
  std::optional<int> rank;
  std::string host;                             // The process ran there, if not in this container.
  const FailureClass* failure_class = nullptr;  // It is null if no class fits.
  bool is_program_bug = false;                  // It is an exception that names no device and no network.
  bool is_vague = false;                        // It is a collective's error that names no reason and no peer.
  bool is_signal = false;  // Its process died with no word, and someone else noticed that a little later.
  bool is_bare = false;    // The log adds nothing to the container's exit code.
  uint64_t likeness = 0;   // Errors that differ only in their numbers have the same value.
};

// An error that only blames another process.
struct PeerError {
  Symptom symptom = Symptom::kPeerClosed;
  LogTime time;
  std::string text;
  std::string peer;                      // It blames this address or host name, if it names one.
  std::optional<int64_t> last_enqueued;  // NCCL's watchdog gives this number for its last collective.
  std::optional<int> alone_at_barrier;   // This task of JAX came to shut down while the others went on.
};

// What one container's log says of how it ended. With neither error, it is silent.
struct Ending {
  std::optional<OwnError> own;
  std::optional<PeerError> of_peer;
  std::vector<uint64_t> survived;  // These are the likenesses of errors after which the program went on.
  std::string last_remark;         // This is the program's last line, unless that is a warning.
  // These bound the lines that show the ending. For a silent log they bound the last few.
  size_t first_line = 0;
  size_t last_line = 0;
};

Ending ReadEnding(std::span<const LogLine> lines, const ContainerEnd& end);

}  // namespace jobgate::logs
