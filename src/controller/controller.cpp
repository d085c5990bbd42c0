#include "controller/controller.h"

#include <thread>
#include <vector>

#include "controller/cache/cache_feed.h"
#include "controller/policy_feed.h"
#include "controller/reconciler.h"
#include "controller/stuck_watch.h"
#include "kinds/workloads/held_rollout.h"

namespace jobgate {
namespace {

constexpr int kSettlingThreads = 4;

}  // namespace

// Reads the cache, and asks the API server in the few reviews that the cache cannot answer.
class AdmissionView : public ForwardingContext {
 public:
  AdmissionView(const Cache& cache, const CacheFeed& feed, const PolicyStore& policies)
      : ForwardingContext(cache.store()), feed_(&feed), policies_(&policies) {}

  Lookup Fetch(const ObjectKey& key) const override {
    if (key.resource == workloads::kRevisionType.resource()) return feed_->Fetch(workloads::kRevisionType, key);
    const std::shared_ptr<const PolicySet> policies = policies_->Current();
    for (const KindDeclaration& declared : policies->declared_kinds) {
      const ResourceType type{declared.group, declared.versions.front(), declared.kind, declared.resource};
      if (type.resource() == key.resource) return feed_->Fetch(type, key);
    }
    return feed_->Fetch(key);
  }

  bool FetchEach(std::string_view resource, std::string_view namespace_name, const Visit& visit) const override {
    const std::shared_ptr<const PolicySet> policies = policies_->Current();
    for (const KindDeclaration& declared : policies->declared_kinds) {
      const ResourceType type{declared.group, declared.versions.front(), declared.kind, declared.resource};
      if (type.resource() == resource) return feed_->FetchEach(type, namespace_name, visit);
    }
    return feed_->FetchEach(resource, namespace_name, visit);
  }

 private:
  const CacheFeed* feed_;
  const PolicyStore* policies_;
};

class Controller::Parts {
 public:
  Parts(const ClusterConfig& cluster, PolicyStore& policies, ControllerOptions options)
      : options_(std::move(options)),
        client_(cluster),
        lease_client_(cluster),
        election_(lease_client_, options_.lease),
        cache_([this](const JobKey& key, bool marked) { reconciler_.Notice(key, marked); }),
        feed_(client_, cache_, ReadableKinds(*options_.settings.catalog)),
        view_(cache_, feed_, policies),
        policy_feed_(client_, election_, policies),
        reconciler_(client_, cache_, election_, policies, options_),
        stuck_watch_(client_, cache_, feed_, election_, policies, options_, reconciler_) {}

  void Start() {
    using Stop = const std::stop_token&;
    electing_ = std::jthread([this](Stop stop) { election_.Run(stop, [this] { cache_.Replay(); }); });
    working_.emplace_back([this](Stop stop) { feed_.Run(stop); });
    working_.emplace_back([this](Stop stop) { policy_feed_.Run(stop); });
    working_.emplace_back([this](Stop stop) { stuck_watch_.Run(stop); });
    working_.emplace_back([this](Stop stop) { reconciler_.ReplayOnNewPolicy(stop); });
    for (int i = 0; i < kSettlingThreads; ++i) {
      working_.emplace_back([this](Stop stop) { reconciler_.SettleChangedJobs(stop); });
    }
  }

  void Stop() {
    for (std::jthread& thread : working_) thread.request_stop();
    client_.Stop();
    working_.clear();
    // This comes last, so that the next leader starts only once this one has stopped writing.
    electing_ = {};
  }

  const Context& context() const { return view_; }
  const Store& store() const { return cache_.store(); }
  bool settled() const { return feed_.settled(); }

  ControllerCounts Counts() const {
    ControllerCounts counts{
        .leader = election_.leading(),
        .synced = feed_.synced(),
        .policy_kinds_unavailable = policy_feed_.unavailable(),
        .policies_not_ready = policy_feed_.not_ready(),
        // The watch may be in the middle of a sweep when the Lease is lost.
        .stuck = election_.leading() ? stuck_watch_.Counts() : StuckCounts(),
        .writes = reconciler_.writes(),
        .errors = reconciler_.errors() + feed_.errors() + policy_feed_.errors() + election_.errors()};
    for (const Cache::Table& table : cache_.Tables()) {
      const std::string kind(table.served.kind_name());
      const Store::Size size = cache_.store().SizeOf(table.served.type.resource());
      counts.cached_objects[kind] += size.objects;
      counts.skipped_objects[kind] += size.skipped;
      counts.forbidden[kind] += table.feed == Cache::Feed::kForbidden ? 1 : 0;
      if (!table.served.is_job()) continue;
      counts.stuck_jobs[kind] = 0;
      counts.stuck.idle_gpus.emplace(kind, 0);
    }
    if (options_.stuck_after.count() <= 0) return counts;
    for (const StuckJob& job : cache_.Stuck(CurrentTime() - options_.stuck_after))
      ++counts.stuck_jobs[std::string(job.kind)];
    return counts;
  }

 private:
  const ControllerOptions options_;
  Client client_;
  Client lease_client_;  // Still works after client_ is stopped.
  Election election_;
  Cache cache_;
  CacheFeed feed_;
  AdmissionView view_;
  PolicyFeed policy_feed_;
  Reconciler reconciler_;
  StuckWatch stuck_watch_;
  std::jthread electing_;
  std::vector<std::jthread> working_;
};

Controller::Controller(const ClusterConfig& cluster, PolicyStore& policies, ControllerOptions options)
    : parts_(std::make_unique<Parts>(cluster, policies, std::move(options))) {}

Controller::~Controller() { Stop(); }

void Controller::Start() { parts_->Start(); }

void Controller::Stop() { parts_->Stop(); }

const Context& Controller::context() const { return parts_->context(); }

const Store& Controller::store() const { return parts_->store(); }

bool Controller::settled() const { return parts_->settled(); }

ControllerCounts Controller::Counts() const { return parts_->Counts(); }

}  // namespace jobgate
