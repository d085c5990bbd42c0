#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "defaults/platform.h"
#include "job/kind/kind_info.h"
#include "job/kind/lifecycle.h"
#include "job/rule.h"
#include "job/start_plan.h"
#include "job/workload.h"
#include "validate/schema/schema.h"

namespace jobgate {

class FileFormat;
class ScaleMirror;

// One kind of job: where its parts are, its own rules and its defaults. Stateless, so threads may share it.
class Kind {
 public:
  Kind(KindInfo info, RuleList rules) : info_(std::move(info)), rules_(std::move(rules)) {}
  virtual ~Kind() = default;

  const KindInfo& info() const { return info_; }
  // In the order that they run, PodRules() among them. Of two errors at one field the first is kept.
  const RuleList& rules() const { return rules_; }

  // Null if info().schema_file is empty. Compiled on first use.
  const Schema* schema() const;

  // Takes any object, however malformed. Throws nothing but OverBudget.
  virtual Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const = 0;

  // Writes out what the operator would assume anyway. When an update drops one of these it is put back.
  virtual void WriteDefaults(const Workload& /*job*/, Edits& /*edits*/) const {}
  // Called for each policy, after WriteDefaults. The default writes to the job and to each role's template.
  virtual void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const;

  // On an update: keeps what the operator or jobgate wrote into `before`, where `job` only leaves it out.
  virtual void CarryOver(const Workload& /*job*/, const Workload& /*before*/, Edits& /*edits*/) const {}

  // Makes the change that `kubectl scale` stands for, or returns why it cannot be made.
  virtual std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const;

  // What the job needs in order to start. The default is every pod of every role at once, each as its template says.
  virtual StartPlan Plan(const Workload& job) const { return StartPlan(job); }

  // Null for a kind that has no status.
  virtual const Lifecycle* lifecycle() const { return nullptr; }
  // Each is null unless the lifecycle implements it.
  const Holding* holding() const { return dynamic_cast<const Holding*>(lifecycle()); }
  const StatusWriting* status_writing() const { return dynamic_cast<const StatusWriting*>(lifecycle()); }
  const Stopping* stopping() const { return dynamic_cast<const Stopping*>(lifecycle()); }
  // Null unless jobgate's controller has to carry out /scale for it.
  virtual const ScaleMirror* scale_mirror() const { return nullptr; }
  // Null for a Kubernetes object.
  virtual const FileFormat* file_format() const { return nullptr; }

 private:
  KindInfo info_;
  RuleList rules_;
  mutable std::atomic<const Schema*> schema_ = nullptr;
};

// For a kind whose schema and own rules let a role have no pod.
RuleTable RequiredPodRules();

// A kind's own tables, then PodRules().
RuleList WithPodRules(std::initializer_list<RuleTable> own);

// Reads a count that the schema holds to 32 bits. Clamping one beyond that keeps every sum and product in range.
std::optional<int64_t> ReadCount(const Field& field);

// Reads one of jobgate's annotations that hold JSON. Anyone can edit those, so one that is broken is null, as if
// absent.
Document ReadJsonAnnotation(const Field& object, std::string_view key);

// Even an empty role takes kilobytes to model, so kMaxValues alone would not bound a review's memory.
inline constexpr size_t kMaxRoles = 30'000;

// Whether a list or map where some kind keeps its roles or tasks is longer than that. Ask before reading the object.
bool HasTooManyRoles(const Field& object);

}  // namespace jobgate
