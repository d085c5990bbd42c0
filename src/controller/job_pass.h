#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/log.h"
#include "controller/cache/cache.h"
#include "engine/review.h"
#include "kube/client/client.h"
#include "kube/client/live_view.h"

namespace jobgate {

// One look at one job, by the leader. It starts from the cached summary, and reads the whole job only when there is
// something to write, so a settled job costs no call. After one call has failed, no other is made.
class JobPass {
 public:
  // Pure: it may be run twice, on the summary and then on the live job.
  using Change = std::function<void(const Workload& job, Edits& edits)>;

  // Borrows all but `cached`. Each write adds to `all_writes` at once, so the count never lags behind an Event.
  JobPass(Client& client, const Context& context, const Settings& settings, const JobKey& key, CachedJob cached,
          std::atomic<uint64_t>& all_writes);

  Client& client() const { return *client_; }
  const Settings& settings() const { return *settings_; }
  const ServedKind& served() const { return cached_.served; }
  const Kind& kind() const { return *cached_.served.kind; }
  const JobKey& key() const { return *key_; }
  const JobNotes& notes() const { return cached_.notes; }
  // The summary, or else what was last read or written. It and its Fields are valid until ReadLive or Write.
  const Workload& job() const { return *job_; }

  // Replaces the summary with the whole job. False if that fails, or the job is gone.
  bool ReadLive();
  // Stores what `change` edits, guarded by the resourceVersion: the object first, then its status. Returns whether
  // anything was stored. Does nothing under Settings::observe.
  bool Write(const Change& change);
  // Gives the job one Warning event for `reason` and `occasion`, ever. Returns whether it has it now.
  bool Warn(std::string_view reason, std::string_view message, std::string_view occasion = {},
            const Json& annotations = {});
  // For a call of one's own: keeps a failure, so that the job is tried again. Returns response.ok().
  bool Check(const Response& response);

  // Asks for another pass then, even if nothing changes.
  void LookAgainIn(std::chrono::seconds delay) { look_again_ = std::min(look_again_.value_or(delay), delay); }
  std::optional<std::chrono::seconds> look_again() const { return look_again_; }

  void PutOffPodLook(Time until) { cached_.notes.next_pod_look = until; }

  const std::optional<Response>& failure() const { return failure_; }
  // Lets the pass go on after a failure that the caller has an answer to.
  void ForgetFailure() { failure_.reset(); }
  int writes() const { return writes_; }
  // A write was accepted and changed nothing: a field was pruned, or a webhook undid it.
  bool wrote_in_vain() const { return wrote_in_vain_; }

  // Logs with the job's kind, namespace and name.
  void LogWithJob(LogLevel level, std::string_view message, std::string_view detail = {}) const;

 private:
  void Adopt(Json object);
  Json PatchFor(const Change& change) const;
  bool Send(std::string_view subresource, Json patch);
  std::string Url() const { return ResourceOf(served().type).Url(key_->namespace_name, key_->name); }

  Client* client_;
  const Context* context_;
  const Settings* settings_;
  const JobKey* key_;
  CachedJob cached_;
  std::atomic<uint64_t>* all_writes_;
  Json object_;
  std::optional<Tree> tree_;
  std::unique_ptr<const Workload> job_;
  bool live_ = false;
  int writes_ = 0;
  bool wrote_in_vain_ = false;
  std::optional<Response> failure_;
  std::optional<std::chrono::seconds> look_again_;
};

// The merge patch (RFC 7386) that turns one object into another.
Json MergePatchBetween(const Json& from, const Json& to);

// Gives `object` a Warning event, unless it has one of ours with that reason. The name is derived from the object's
// uid, so neither a restart nor a second leader makes another. For what can happen again, each `occasion` gets one.
Response WarnOnce(Client& client, const Json& object, std::string_view reason, std::string_view message,
                  std::string_view occasion = {}, const Json& annotations = {});

// 100 ms for the first time, then twice as long each time, up to about 100 s.
std::chrono::milliseconds DoublingDelay(int times);

// When a job may be written to next. That is in the future only in a fight with another writer.
std::chrono::steady_clock::time_point NextWriteAt(const JobNotes& notes);
void NoteWrite(JobNotes& notes, std::chrono::steady_clock::time_point now);

}  // namespace jobgate
