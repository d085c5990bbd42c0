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
  // Returns the rules in the order that they run, PodRules() among them. Of two errors at one field the first is kept.
  const RuleList& rules() const { return rules_; }

  // Compiles the schema on first use. Returns null if info().schema_file is empty.
  const Schema* schema() const;

  // Takes any object, however malformed. Throws nothing but OverBudget.
  virtual Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const = 0;

  // Writes out what the operator would assume anyway. When an update drops one of these it is put back.
  virtual void WriteDefaults(const Workload& /*job*/, Edits& /*edits*/) const {}
  // It is called for each policy, after WriteDefaults. The default writes to the job and to each role's template.
  virtual void WritePlatformDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) const;

  // On an update: keeps what the operator or jobgate wrote into `before`, where `job` only leaves it out.
  virtual void CarryOver(const Workload& /*job*/, const Workload& /*before*/, Edits& /*edits*/) const {}

  // Makes the change that `kubectl scale` stands for, or returns why it cannot be made.
  virtual std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const;

  // Says what the job needs in order to start. The default is every pod of every role at once, each as its template
  // says.
  virtual StartPlan Plan(const Workload& job) const { return StartPlan(job); }

  // Returns null for a kind that has no status.
  virtual const Lifecycle* lifecycle() const { return nullptr; }
  // Each is null unless the lifecycle implements it.
  const Holding* holding() const { return dynamic_cast<const Holding*>(lifecycle()); }
  const StatusWriting* status_writing() const { return dynamic_cast<const StatusWriting*>(lifecycle()); }
  const Stopping* stopping() const { return dynamic_cast<const Stopping*>(lifecycle()); }
  // Returns null unless jobgate's controller has to carry out /scale for the kind.
  virtual const ScaleMirror* scale_mirror() const { return nullptr; }
  // Returns null for a Kubernetes object.
  virtual const FileFormat* file_format() const { return nullptr; }

 private:
  KindInfo info_;
  RuleList rules_;
  mutable std::atomic<const Schema*> schema_ = nullptr;
};

// These rules refuse a role that has no pod. A kind adds them if neither its schema nor its own rules do that.
RuleTable RequiredPodRules();

// Returns a kind's own tables, followed by PodRules() and LaunchRules().
RuleList WithPodRules(std::initializer_list<RuleTable> own);

// Reads a count that the schema holds to 32 bits. Clamping one beyond that keeps every sum and product in range.
std::optional<int64_t> ReadCount(const Field& field);

// Reads one of jobgate's JSON annotations. Anyone can edit those, so a broken one reads as null, like an absent one.
Document ReadJsonAnnotation(const Field& object, std::string_view key);

// Even an empty role takes kilobytes to model, so kMaxValues alone would not bound a review's memory.
inline constexpr size_t kMaxRoles = 30'000;

// Whether a list or map where some kind keeps its roles or tasks is longer than that. Ask before reading the object.
bool HasTooManyRoles(const Field& object);

}  // namespace jobgate
