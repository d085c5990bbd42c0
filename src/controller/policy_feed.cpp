#include "controller/policy_feed.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "base/log.h"
#include "base/wait.h"
#include "kube/client/watch.h"

namespace jobgate {
namespace {

Resource PolicyResource(const PolicyKind& kind) {
  return {std::string(kPolicyGroup), std::string(kPolicyVersion), std::string(kind.plural)};
}

}  // namespace

class PolicyFeed::KindMirror : public Mirror {
 public:
  KindMirror(PolicyFeed& feed, size_t index)
      : feed_(&feed),
        source_(&feed.sources_[index]),
        copies_(&feed.copies_[index]),
        resource_(PolicyResource(kPolicyKinds[index]).name()) {}

  void BeginList() override { copies_->BeginList(); }
  void EndList() override {
    copies_->EndList();
    Resumed();
  }
  void Put(Json object) override {
    copies_->Put(object);
    feed_->Wake();
  }
  void Remove(const Json& object) override {
    copies_->Remove(object);
    feed_->Wake();
  }
  void Interrupted(const Response& response) override {
    if (response.status != 403 && response.status != 404) {
      // What was listed stays in force, and until there is a list no job is admitted.
      ++feed_->errors_;
      LogInterruption(resource_, response, last_error_);
    } else if (source_->exchange(Source::kUnavailable) != Source::kUnavailable) {
      Log(LogLevel::kWarning, "cannot read policy objects, so only the policy's files hold",
          {{"resource", resource_}, {"reason", response.status == 403 ? "forbidden" : "its CRD is not installed"}});
      feed_->Wake();
    }
  }
  void Resumed() override {
    last_error_.clear();
    if (source_->exchange(Source::kListed) != Source::kListed)
      Log(LogLevel::kInfo, "watching policy objects", {{"resource", resource_}});
    feed_->Wake();
  }

 private:
  PolicyFeed* feed_;
  std::atomic<Source>* source_;
  PolicyCopies* copies_;
  std::string resource_;
  std::string last_error_;
};

PolicyFeed::PolicyFeed(Client& client, const Election& election, PolicyStore& policies)
    : client_(&client), election_(&election), policies_(&policies) {
  policies.AwaitObjects();
}

void PolicyFeed::Run(const std::stop_token& stop) {
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < std::size(kPolicyKinds); ++i) {
    threads.emplace_back([this, i, &stop] {
      KindMirror mirror(*this, i);
      ListAndWatch(*client_, {.resource = PolicyResource(kPolicyKinds[i])}, mirror, stop);
    });
  }
  threads.emplace_back([this, &stop] { ReportStatuses(stop); });
  threads.emplace_back([this, &stop] { FillOutlines(stop); });
  EnforceChanges(stop);
}

void PolicyFeed::Wake() {
  const std::lock_guard lock(wake_mutex_);
  changed_ = true;
  wake_.notify_one();
}

void PolicyFeed::EnforceChanges(const std::stop_token& stop) {
  while (true) {
    {
      std::unique_lock lock(wake_mutex_);
      if (!wake_.wait(lock, stop, [this] { return std::exchange(changed_, false); })) return;
    }
    if (std::ranges::any_of(sources_, [](const auto& source) { return source == Source::kLoading; })) continue;
    std::vector<std::shared_ptr<const StoredObject>> stored;
    std::vector<std::shared_ptr<const StoredObject>> stored_kinds;
    for (size_t i = 0; i < sources_.size(); ++i) {
      if (sources_[i] != Source::kListed) continue;
      std::ranges::copy(copies_[i].All(),
                        std::back_inserter(kPolicyKinds[i].kind == kJobKindObjects.kind ? stored_kinds : stored));
    }
    const std::lock_guard lock(objects_mutex_);
    PolicyVocabulary vocabulary = policies_->vocabulary();
    std::vector<KindDeclaration> kinds = objects_.UpdateKinds(stored_kinds, vocabulary);
    objects_.Update(stored, vocabulary);
    policies_->SetObjects(objects_.InForce(), std::move(kinds));
    const int64_t not_ready = objects_.CountNotReady();
    if (not_ready > not_ready_.exchange(not_ready)) {
      Log(LogLevel::kError, "some policy objects are not in force as written; their Ready condition says why",
          {{"count", not_ready}});
    }
    statuses_due_ = true;
    outlines_due_ = true;
  }
}

void PolicyFeed::FillOutlines(const std::stop_token& stop) {
  while (SleepFor(std::chrono::seconds(1), stop)) {
    if (!outlines_due_.exchange(false)) continue;
    for (const auto& outline : copies_[1].Wanted()) {
      if (stop.stop_requested()) return;
      Response response = client_->Get(PolicyResource(kPolicyKinds[1]).Url(outline->namespace_name, outline->name));
      if (response.status == 404) continue;
      if (!response.ok()) {
        ++errors_;
        outlines_due_ = true;
        break;
      }
      copies_[1].Fill(outline, response.body);
      Wake();
    }
  }
}

void PolicyFeed::ReportStatuses(const std::stop_token& stop) {
  Backoff backoff(std::chrono::seconds(1), std::chrono::seconds(60));
  std::string hash;
  while (SleepFor(std::chrono::milliseconds(200), stop)) {
    // The files may now declare a kind that an object names.
    if (const std::string now = policies_->Current()->hash; std::exchange(hash, now) != now) Wake();
    if (!election_->leading() || !statuses_due_.exchange(false)) continue;
    if (WriteStatuses(stop)) {
      backoff.Reset();
      continue;
    }
    statuses_due_ = true;
    SleepFor(backoff.Next(), stop);
  }
}

bool PolicyFeed::WriteStatuses(const std::stop_token& stop) {
  std::unique_lock lock(objects_mutex_);
  const std::vector<PolicyObjects::StatusWrite> writes = objects_.StatusWrites(CurrentTime());
  lock.unlock();
  bool all_written = true;
  for (const PolicyObjects::StatusWrite& write : writes) {
    if (stop.stop_requested() || !election_->leading()) return false;
    const Resource resource = PolicyResource(write.kind);
    const Response response =
        client_->MergePatch(resource.Url(write.namespace_name, write.name) + "/status", write.patch);
    if (response.ok() || response.status == 404 || response.status == 409 || stop.stop_requested()) continue;
    ++errors_;
    if (std::exchange(all_written, false)) {
      Log(LogLevel::kWarning, "cannot write a policy's status",
          {{"resource", resource.name()}, {"error", response.Brief()}});
    }
  }
  return all_written;
}

std::map<std::string, int64_t> PolicyFeed::unavailable() const {
  std::map<std::string, int64_t> kinds;
  for (size_t i = 0; i < sources_.size(); ++i)
    kinds[std::string(kPolicyKinds[i].kind)] = sources_[i] == Source::kUnavailable ? 1 : 0;
  return kinds;
}

}  // namespace jobgate
