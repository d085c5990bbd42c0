#pragma once

#include <optional>
#include <string>
#include <vector>

#include "job/findings.h"
#include "job/kind/kind.h"

namespace jobgate {

// Why a stored job is marked failed, and what holding it took away.
struct Mark {
  std::vector<std::string> reasons;  // "path: message; fix [rule]".
  std::string withheld_queue;        // The value of kJobQueueLabel.
  bool was_held = false;             // Its author had suspended it already.

  // Words the reasons for a status or an Event.
  std::string Message() const;
  // Returns the value of kMarkAnnotation.
  std::string Annotation() const;
};

// Makes a mark of the errors among `findings`. A mark is made, applied and removed only where Kind::holding is set.
Mark MakeMark(const Kind& kind, const Workload& job, const std::vector<Finding>& findings);

// The mark of a job that has one and is held.
std::optional<Mark> ReadMark(const Kind& kind, const Workload& job);

// Holds the job, withholds it from its queue and stores the mark. Doing it again changes nothing.
void ApplyMark(const Kind& kind, const Workload& job, const Mark& mark, Edits& edits);

// Gives back the job as its author wrote it.
void RemoveMark(const Kind& kind, const Workload& job, const Mark& mark, Edits& edits);

// Edits `status` to what jobgate wants there: failed if the job is marked, else StatusWriting::AmendStatus.
// Both the controller and the mutator on the status subresource use it.
void SettleStatus(const Kind& kind, const Workload& job, const StatusOptions& options, Edits& edits);

}  // namespace jobgate
