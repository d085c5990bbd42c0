#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "document/field.h"
#include "job/wiring.h"
#include "kube/context.h"
#include "kube/gpus.h"
#include "kube/pod.h"
#include "queues/kueue/names.h"

namespace jobgate {

// This label hands a job of any kind to a queue that suspends it. It selects a job for review, and a mark withholds it.
inline constexpr std::string_view kJobQueueLabel = kKueueQueueLabel;
// This holds the seconds that a job may run. jobgate keeps this deadline itself, where the kind's own would count time
// in a queue.
inline constexpr std::string_view kDeadlineAnnotation = "jobgate.dev/deadline-seconds";

// The program that runs a kind, or queues jobs.
struct ControllerInfo {
  std::string_view name;                // Flags call it by this name, such as "trainer".
  std::vector<std::string_view> users;  // Its own manifests and charts run it as these accounts.
};

// What the operator puts into a pod after the user's template, which pod rules must allow for.
struct PodAdditions {
  std::vector<std::string> volumes;          // Containers may mount these, and the template may not declare them.
  std::vector<std::string> mount_paths;      // Every container but the init containers gets mounts here.
  std::vector<std::string> init_containers;  // Their names are taken.
  std::string image_for;                     // This container's image may be left for later.
  bool sets_restart_policy = false;          // The template's own is never used.
  bool sets_hostname = false;                // The template's hostname and subdomain are never used.
};

// Holds what is worked out from a Workload on first use. It points into that Workload, so a copy starts empty.
template <typename T>
struct Lazy {
  Lazy() = default;
  Lazy(const Lazy& /*other*/) noexcept {}
  Lazy& operator=(const Lazy& other) noexcept {
    if (this != &other) value.reset();
    return *this;
  }

  std::shared_ptr<const T> value;
};

struct PodSources;

// A set of identical pods.
struct Role : PodSpec {
  // `pod_template` holds metadata and spec. If it is nowhere(), the pod is unknown and pod rules pass it by.
  Role(std::string role_name, const Field& role_field, const Field& pod_template);

  std::string name;
  Field field;
  Field pod;

  Field replicas_field;      // The count is written here, or would be.
  int64_t replicas = 1;      // It has the operator's default, and is negative if the author wrote that.
  int64_t max_replicas = 0;  // An elastic role may grow to this. It is 0 for any other.
  Field max_replicas_field;
  bool has_alternatives = false;  // Its pod lists the accelerators of several ways to run, and gets only one of them.
  PodAdditions added;
  Wiring wiring;
  mutable Lazy<PodGpus> gpus;        // GpusOf fills this in.
  mutable Lazy<PodSources> sources;  // SourcesOf fills this in.

  // Limits count this many pods.
  int64_t peak_replicas() const { return std::max({replicas, max_replicas, int64_t{0}}); }
  // Returns the count, or the role itself if it has none.
  Field count_field() const { return replicas_field.nowhere() ? field : replicas_field; }
};

// A type of accelerator that a job names, such as "A100".
struct AcceleratorChoice {
  std::string type;
  Field field;
};

// A machine type whose size only its cloud knows.
struct UnsizedMachine {
  Field field;
  bool has_gpus = false;  // Its name shows that it has some.
};

// What a job names outside the usual fields, such as several ways to run. Each must be allowed.
struct Choices {
  std::vector<AcceleratorChoice> accelerators;
  std::vector<Field> queues;            // These come on top of Workload::queue.
  std::vector<Field> priority_classes;  // These come on top of Workload::priority_class.
  std::vector<Field> images;            // These come on top of the pod templates' images.
  std::vector<UnsizedMachine> unsized;
};

namespace launch {
class Startup;
}

// A job of any kind. Its Fields point into the Tree that it was read from, or into one of `derived`.
struct Workload {
  Workload(const Field& object, std::string_view object_namespace, const Context& surroundings);

  Field root;
  std::string_view namespace_name;
  const Context* context;

  // An object that has only generateName gets the prefix and "xxxxx" here, so that the name has its final length.
  std::string name;
  Field name_field;
  Field labels;

  std::vector<Role> roles;

  // These point to where the kind keeps each setting, written or not. Each is nowhere() if the kind has no such field.
  Field queue;       // It is kJobQueueLabel, unless the kind's own queue field is to be used.
  Field gang_queue;  // It names a queue of Volcano's scheduler.
  Field priority_class;
  Field ttl;
  std::vector<Field> deadlines;  // They hold seconds, and the run time is bounded only if all are set.
  Field suspend;
  std::string_view default_queue;  // A job that names no queue runs in this one.

  bool waits_in_gang_queue = false;
  bool deadline_counts_queue_time = false;  // The operator's clock runs while the job waits in Volcano's queue.
  bool owns_claims = false;                 // Deleting the job deletes volumes that were made for it.

  Choices choices;

  // If a part of the job, such as its runtime, is unknown, this says which checks are left out.
  std::string unchecked;

  std::vector<std::shared_ptr<const Tree>> derived;
  mutable Lazy<std::vector<launch::Startup>> startups;

 private:
  template <typename T>
  friend class DetailSlot;

  const void* detail_slot_ = nullptr;
  std::shared_ptr<const void> detail_;
};

// Carries what a kind's reader worked out to the kind's own rules. A kind declares one constant of this type, and both
// sides go through it, so the compiler sees that they agree. Copies of a Workload share the value.
template <typename T>
class DetailSlot {
 public:
  void Fill(Workload& job, std::shared_ptr<const T> value) const {
    job.detail_slot_ = this;
    job.detail_ = std::move(value);
  }
  void Fill(Workload& job, T value) const { Fill(job, std::make_shared<T>(std::move(value))); }

  const T& Of(const Workload& job) const {
    if (job.detail_slot_ != this) throw std::logic_error("the job was read as another kind");
    return *static_cast<const T*>(job.detail_.get());
  }
};

// Returns what a StatefulSet adds to the role's pods. They may mount a claim template without declaring it, and a
// volume of its name is replaced.
PodAdditions StatefulSetAdditions(const Field& claim_templates, const Role& role);

// Says whether a pod template asks for this scheduler.
bool NamesScheduler(const Workload& job, std::string_view scheduler);

// Lets kDeadlineAnnotation stand in for a missing deadline. A kind whose own deadline counts time in a queue calls
// this.
void ReadDeadlineAnnotation(Workload& job);

}  // namespace jobgate
