#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "diagnose/diagnosis.h"
#include "kube/store/store.h"
#include "support/judge.h"

namespace jobgate::test {

// A stored job called "asr", an hour old, and the cluster around it. What is not added is absent, if it belongs to a
// job, and otherwise unknown.
class Scene {
 public:
  // One of examples/valid, with a merge patch. Unless that has a status, the operator has said that it is created.
  explicit Scene(const std::string& example = "pytorchjob", std::string_view patch = "{}");

  // Fills in what `yaml` leaves out. The object is owned by the one called `owner`, or else by the job.
  Scene& Add(std::string_view kind, const std::string& name, std::string_view yaml, const std::string& owner = "");
  // A pod "asr-NAME" with one GPU, whose role is the first word of NAME.
  Scene& Pod(const std::string& name, std::string_view yaml, const std::string& owner = "");
  // The Master and the Workers, all alike.
  Scene& AllPods(std::string_view yaml);
  // About the object called `about`, or else the job. Each is a second later than the last.
  Scene& Event(const std::string& about, std::string_view type, std::string_view reason, std::string_view message,
               std::string_view patch = "{}");
  Scene& Complete(std::string_view resource);
  Scene& Forget(std::string_view resource);

  // With `screening`, on what the server's cache keeps.
  Diagnosis Diagnose(bool screening = false) const;
  // "stuck/image needs-action" for each cause.
  Strings Causes() const;
  Cause First() const { return Diagnose().causes.at(0); }

  Json job;
  Time now = ParseTime("2026-06-01T12:00:00Z").value_or(Time());

 private:
  std::vector<Json> objects_;
  Strings complete_;
};

// As `kubectl apply` stores it, so that all of it is its author's. One that says who wrote what is left as it is.
Json AsApplied(Json job);

// Of the job that `key` names in a Snapshot.
Diagnosis DiagnoseSnapshot(const Json& snapshot, const ObjectKey& key, Time now);

// Every message in `value`, which must outlive them.
std::vector<Json*> MessagesIn(Json& value);
// Empty if `after`, in which some messages were nonsense, has the outlook of `before` or is unknown, and is no more
// reason to stop the job.
std::string ChangeUnderNonsense(const Diagnosis& before, const Diagnosis& after);

// Merge patches for a pod.
inline constexpr std::string_view kRunningPod =
    "{spec: {nodeName: gpu-0}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}}";
std::string Waiting(std::string_view reason, std::string_view message = "");
std::string Unschedulable(std::string_view message);
// `second` is of 11:30.
std::string Exited(int code, int second, std::string_view reason = "Error");

inline constexpr std::string_view kJobRuns = "status: {conditions: [{type: Running, status: 'True'}]}";
inline constexpr std::string_view kJobFailed =
    "status: {conditions: [{type: Failed, status: 'True', reason: PyTorchJobFailed}]}";
inline constexpr std::string_view kJobQueued =
    "{metadata: {labels: {kueue.x-k8s.io/queue-name: gpus}}, spec: {runPolicy: {suspend: true}}}";

}  // namespace jobgate::test
