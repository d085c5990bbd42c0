#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "job/rule.h"

// The tables of classes and of symptoms hold all that is known of particular errors. An error that is in neither can
// still be the root of a failure.
namespace jobgate::logs {

inline constexpr char kNodeFault[] = "stuck/node-fault";
inline constexpr char kRendezvous[] = "stuck/rendezvous";
inline constexpr char kHostMemory[] = "stuck/host-memory";
inline constexpr char kSilentRank[] = "stuck/silent-rank";
inline constexpr char kLostPeer[] = "stuck/lost-peer";

enum class Fault { kUnclear, kJob, kImage, kNode };

// A common way for a run to fail. Its `example` is a line of a log.
struct FailureClass {
  RuleInfo rule;
  Fault fault = Fault::kJob;
  // This pattern matches one line, in any case. It is empty if only several pods' logs show the class.
  std::string_view tokens;
  // These name the field to change, as a path with dots. At most one is set.
  std::string_view in_container;
  std::string_view in_pod;
};

// Returns all classes, with the more particular ones first.
std::span<const FailureClass> FailureClasses();
// `id` is one of the constants above.
const FailureClass& ClassCalled(std::string_view id);
// Returns null if the line shows no class, or only gives advice.
const FailureClass* ClassOfLine(std::string_view line);
// Whether the line is a hint that a library adds to many errors.
bool IsAdvice(std::string_view line);

// What a process says when the trouble is another's.
enum class Symptom {
  kCannotConnect,  // It never reached the rendezvous.
  kAwaitsPeers,    // It reached the rendezvous, and others did not.
  kTold,           // Its launcher or runtime heard that the job was over. It may itself have been the one that hung.
  kTimedOut,       // A peer did not come to a collective.
  kPeerClosed,     // A peer closed its connection.
};

std::optional<Symptom> SymptomOfLine(std::string_view line);

}  // namespace jobgate::logs
