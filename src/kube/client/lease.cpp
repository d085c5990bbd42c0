#include "kube/client/lease.h"

#include <unistd.h>

#include <array>
#include <random>
#include <thread>

#include "base/log.h"
#include "base/text.h"
#include "base/time.h"
#include "base/wait.h"
#include "document/field.h"

namespace jobgate {
namespace {

constexpr std::chrono::seconds kLeaseCallPatience{4};
constexpr std::chrono::milliseconds kReleaseLimit{1500};

std::string LeaseUrl(std::string_view namespace_name, std::string_view name = {}) {
  return Resource{"coordination.k8s.io", "v1", "leases"}.Url(namespace_name, name);
}

std::string NewIdentity() {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{}_{:08x}", host.data(), std::random_device()());
}

// The API server takes exactly six fractional digits.
std::string MicroTimeNow() {
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const Time whole = std::chrono::floor<std::chrono::seconds>(now);
  std::string text = FormatTime(whole);
  return text.insert(text.size() - 1, fmt::format(".{:06}", (now - whole).count()));
}

std::string HolderOf(const Json& lease) {
  const Tree tree(lease);
  return std::string(tree.root()["spec"]["holderIdentity"].text());
}

}  // namespace

Election::Election(Client& client, LeaseOptions options) : client_(&client), options_(std::move(options)) {
  if (options_.identity.empty()) options_.identity = NewIdentity();
  if (options_.namespace_name.empty()) options_.namespace_name = client.config().namespace_name;
}

void Election::Run(const std::stop_token& stop, const std::function<void()>& on_elected) {
  bool led = false;
  do {
    const Clock::time_point asked_at = Clock::now();
    const bool held = TryToHold(stop);
    if (led && !leading()) {
      Log(LogLevel::kWarning, "no longer the leader", {{"identity", options_.identity}});
      led = false;
    }
    if (!held) continue;
    leading_until_ = asked_at + options_.renew_deadline;
    last_error_.clear();
    if (std::exchange(led, true)) continue;
    Log(LogLevel::kInfo, "became the leader",
        {{"identity", options_.identity}, {"lease", options_.namespace_name + "/" + options_.name}});
    on_elected();
  } while (SleepFor(options_.retry, stop));
  leading_until_ = Clock::time_point::min();
  if (may_hold_) Release();
}

bool Election::TryToHold(const std::stop_token& stop) {
  // Run tries again with a new renewTime, where a retry would send the old one.
  Call call{.url = LeaseUrl(options_.namespace_name, options_.name),
            .patience = kLeaseCallPatience,
            .retries = 0,
            .stop = stop};
  Response response = client_->Send(call);
  if (response.ok() && !MayTake(response.body)) {
    leading_until_ = Clock::time_point::min();
    may_hold_ = false;
    return false;
  }
  if (response.ok()) {
    call.method = "PUT";
    call.body = DumpJson(Claimed(response.body));
  } else if (response.status == 404) {
    call.method = "POST";
    call.url = LeaseUrl(options_.namespace_name);
    call.body = DumpJson(Claimed(
        {{"apiVersion", "coordination.k8s.io/v1"}, {"kind", "Lease"}, {"metadata", {{"name", options_.name}}}}));
  }
  if (!call.body.empty()) {
    may_hold_ = true;  // Even if the answer is lost.
    response = client_->Send(call);
  }
  if (!response.ok() && response.status != 409 && !stop.stop_requested()) Report(response, stop);
  return response.ok();
}

// Clocks differ, so a holder's silence is timed on ours, from when we last saw the record change.
bool Election::MayTake(const Json& lease) {
  const Tree tree(lease);
  const Field spec = tree.root()["spec"];
  if (spec.ToJson() != seen_spec_) {
    seen_spec_ = spec.ToJson();
    seen_at_ = Clock::now();
  }
  const std::string holder = HolderOf(lease);
  if (holder.empty() || holder == options_.identity) return true;
  const auto silent_for = std::chrono::floor<std::chrono::seconds>(Clock::now() - seen_at_);
  return silent_for.count() >= spec["leaseDurationSeconds"].integer().value_or(options_.duration.count());
}

Json Election::Claimed(Json lease) const {
  const Tree tree(lease);
  const Field before = tree.root()["spec"];
  Json spec = {{"holderIdentity", options_.identity},
               {"leaseDurationSeconds", options_.duration.count()},
               {"renewTime", MicroTimeNow()}};
  if (HolderOf(lease) != options_.identity) {
    spec["acquireTime"] = spec["renewTime"];
    spec["leaseTransitions"] = before["leaseTransitions"].integer().value_or(-1) + 1;
  }
  lease.merge_patch({{"spec", spec}});
  return lease;
}

void Election::Release() {
  std::stop_source too_late;
  const std::jthread timer([&too_late](const std::stop_token& done) {
    if (SleepFor(kReleaseLimit, done)) too_late.request_stop();
  });
  Call call{.url = LeaseUrl(options_.namespace_name, options_.name), .stop = too_late.get_token()};
  Json lease = client_->Send(call).body;
  if (HolderOf(lease) != options_.identity) return;
  lease.merge_patch({{"spec", {{"holderIdentity", ""}, {"leaseDurationSeconds", 1}, {"renewTime", MicroTimeNow()}}}});
  call.method = "PUT";
  call.body = DumpJson(lease);
  if (client_->Send(call).ok()) Log(LogLevel::kInfo, "released the Lease", {{"identity", options_.identity}});
}

void Election::Report(const Response& response, const std::stop_token& stop) {
  ++errors_;
  if (std::exchange(last_error_, response.Brief()) != response.Brief()) {
    Log(LogLevel::kWarning, "cannot hold the Lease",
        {{"lease", options_.namespace_name + "/" + options_.name}, {"error", last_error_}});
  }
  SleepFor(response.retry_after, stop);
}

}  // namespace jobgate
