#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"
#include "job/findings.h"
#include "validate/checks.h"
#include "validate/pod/name_set.h"

// Checks of single fields, in the API server's terms. Each returns whether the field is fine.
namespace jobgate::pod {

inline constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();
inline constexpr std::string_view kPullPolicies[] = {"Always", "IfNotPresent", "Never"};
inline constexpr std::string_view kRestartPolicies[] = {"Always", "OnFailure", "Never"};

// Says whether the field is neither absent, nor an empty string, nor an empty list.
bool IsFilled(const Field& field);
bool Require(const Field& field, Findings& out);

bool RequireBetween(const Field& field, int64_t minimum, int64_t maximum, Findings& out);

// Works as CheckName does, but passes an absent or empty field.
bool CheckNameIfFilled(const Field& field, NameFormat format, std::string_view what, Findings& out);

// Adds the field's text to `seen`, and reports it if it was there. Passes an empty one. `what` is as in "the path".
bool CheckUnique(const Field& field, NameSet& seen, std::string_view what, Findings& out);

// Reports `second`, which the caller has found to be set together with `first`.
void ReportConflict(const Field& second, std::string_view first, Findings& out);

// `parent` takes exactly one of `keys`; returns it, or nothing after a finding. A key that is in neither `keys` nor
// `others` may be a choice that a newer Kubernetes has, so then none is fine too.
std::string_view ChooseOne(const Field& parent, Words keys, Words others, Findings& out);

bool CheckNoDotDot(const Field& path, Findings& out);
// The path must be relative, and have no "..".
bool CheckRelativePath(const Field& path, Findings& out);

// The `name` of each item of a list that other fields refer to, such as the pod's volumes.
class Declarations {
 public:
  explicit Declarations(const Field& list);

  // Reports a `reference` that names none of them, unless a broken item may be the one meant.
  bool CheckReference(const Field& reference, std::string_view noun, std::string_view list_name, Findings& out) const;
  void Add(std::string_view name) { names_.Insert(name); }

 private:
  Field list_;
  NameSet names_;
  bool complete_ = true;
};

// Returns a request or limit as the API server stores it: rounded up to a thousandth, and at most 8Ei if binary.
std::optional<Quantity> ReadRoundedAmount(const Field& field);

// For a count of bytes such as "512m", returns the "512Mi" that was meant. For any other it is empty.
std::string MeantForMillibytes(const Field& field);

// The downward API gives a pod its own fields and resources, as variables or as files.
enum class Downward { kEnv, kVolume };

void CheckFieldRef(const Field& reference, Downward use, Findings& out);
void CheckResourceFieldRef(const Field& reference, Downward use, Findings& out);

// Checks the port of a probe or hook: a number, or the name of one of the container's ports.
void CheckPortNumberOrName(const Field& port, Findings& out);

}  // namespace jobgate::pod
