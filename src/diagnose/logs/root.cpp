#include "diagnose/logs/root.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/numbers.h"

namespace jobgate::logs {
namespace {

using Proof = Root::Proof;
using RunPods = std::vector<const RunPod*>;

// Nodes' clocks differ, and a status has only whole seconds.
constexpr std::chrono::seconds kSkew{2};
// A container that is killed from outside ends, and says so in its status, this long after its process at most.
constexpr std::chrono::seconds kTimeToEnd{5};

// Its place among its role's pods, which launchers use as its rank.
std::optional<int> IndexOf(const RunPod& one) {
  const Field labels = one.pod == nullptr ? Field() : one.pod->root["metadata"]["labels"];
  const Field label = labels["batch.kubernetes.io/job-completion-index"];
  return ParseWholly<int>(label ? label.text() : std::string_view(one.name).substr(one.name.rfind('-') + 1));
}

// Only its exit code is known, which a follower would have too.
bool IsUnread(const RunPod& one) {
  const std::optional<OwnError>& own = one.ending.own;
  return !one.log_was_read && own && own->is_bare && own->certainty == Certainty::kWordless;
}

class RootFinder {
 public:
  explicit RootFinder(std::span<const RunPod> pods) : pods_(pods) {
    // A launcher whose processes have left with 0 may still complain that its peers never finished.
    followers_ = Those([](const RunPod& one) { return one.ending.of_peer && one.state != RunPod::State::kSucceeded; });
    std::ranges::stable_sort(followers_, {}, [](const RunPod* one) { return one->ending.of_peer->time; });
    for (const RunPod& one : pods) survived_.insert(one.ending.survived.begin(), one.ending.survived.end());
  }

  std::optional<Root> Find() const {
    if (std::optional<Root> root = FirstSureFailure()) return DeathBehind(*root).value_or(*root);
    const RunPods likely = WithError(Certainty::kLikely);
    RunPods clear = likely;
    std::erase_if(clear, [](const RunPod* one) { return one->ending.own->is_vague; });
    if (!clear.empty()) return Rooted(Proof::kOwnError, LastOutlived(clear));
    if (likely.size() == 1 || (followers_.empty() && !likely.empty())) return Rooted(Proof::kOwnError, likely.front());
    if (followers_.empty()) return WithNoFollower();
    if (std::optional<Root> root = AbsentPod()) return root;
    if (!likely.empty()) return Rooted(Proof::kOwnError, likely.front());
    if (const RunPods doubtful = WithError(Certainty::kDoubtful); !doubtful.empty())
      return Rooted(Proof::kOwnError, LastOutlived(doubtful));
    return AmongFollowers();
  }

 private:
  template <typename Test>
  RunPods Those(Test test) const {
    RunPods found;
    for (const RunPod& one : pods_) {
      if (test(one)) found.push_back(&one);
    }
    return found;
  }

  // The earliest first. An error that one pod survived was caught in the others too.
  RunPods WithError(Certainty certainty) const {
    RunPods found = Those([&](const RunPod& one) {
      const std::optional<OwnError>& own = one.ending.own;
      return own && own->certainty == certainty &&
             (certainty != Certainty::kLikely || !survived_.contains(own->likeness));
    });
    std::ranges::stable_sort(found, {}, [](const RunPod* one) { return one->ending.own->time; });
    if (certainty != Certainty::kDoubtful) return found;
    std::map<uint64_t, int> alike;
    for (const RunPod* one : found) ++alike[one->ending.own->likeness];
    std::erase_if(found, [&](const RunPod* one) { return alike[one->ending.own->likeness] > 1; });
    return found;
  }

  // The run outlived all but the last of these errors. Returns the first pod that had that one.
  static const RunPod* LastOutlived(const RunPods& ordered) {
    return *std::ranges::find(ordered, ordered.back()->ending.own->likeness,
                              [](const RunPod* one) { return one->ending.own->likeness; });
  }

  Root Rooted(Proof proof, const RunPod* pod, RunPods suspects = {}) const {
    return {proof, pod, std::move(suspects), followers_.empty() ? nullptr : followers_.front()};
  }

  const PeerError& first_blame() const { return *followers_.front()->ending.of_peer; }

  std::optional<Root> FirstSureFailure() const {
    std::optional<Root> first;
    LogTime earliest = LogTime::max();
    const auto consider = [&](Proof proof, const RunPod& one, LogTime time) {
      if (first && time >= earliest) return;
      first = Rooted(proof, &one);
      earliest = time;
    };
    for (const RunPod& one : pods_) {
      const std::optional<OwnError>& own = one.ending.own;
      const bool is_sure = own && own->certainty == Certainty::kSure;
      if (one.disrupted) {
        // Its log shows what the disruption did to it, unless that was long before.
        const LogTime at = *one.disrupted - kTimeToEnd;
        const bool by_memory = is_sure && own->failure_class == &ClassCalled(kHostMemory);
        const bool was_over = one.ending.of_peer && one.ending.of_peer->time < at - kTimeToEnd;
        if (by_memory || !(was_over || (is_sure && own->time < at - kTimeToEnd))) {
          consider(Proof::kDisrupted, one, is_sure ? std::min(at, own->time) : at);
          continue;
        }
      }
      const bool was_stopped_first = own && own->certainty == Certainty::kStopped && !followers_.empty() &&
                                     own->time <= first_blame().time + kSkew;
      if (is_sure || was_stopped_first) consider(Proof::kOwnError, one, own->time);
    }
    return first;
  }

  // A follower may give up, in words of its own, before the root's launcher has noticed a fatal signal.
  std::optional<Root> DeathBehind(const Root& first) const {
    if (first.proof != Proof::kOwnError) return std::nullopt;
    const OwnError& error = *first.pod->ending.own;
    if (error.is_programs || error.is_signal || error.failure_class != nullptr || !error.place.empty())
      return std::nullopt;
    for (const RunPod* one : WithError(Certainty::kSure)) {
      const OwnError& death = *one->ending.own;
      if (death.is_signal && death.time <= error.time + kTimeToEnd) return Rooted(Proof::kOwnError, one);
    }
    return std::nullopt;
  }

  // No pod has a clear error, and none blames a peer.
  std::optional<Root> WithNoFollower() const {
    RunPods ended = WithError(Certainty::kWordless);
    if (ended.empty()) ended = WithError(Certainty::kStopped);
    if (ended.empty() || ended.front()->ending.own->is_bare || !ended.front()->log_was_read) return std::nullopt;
    const auto differs = [&](const RunPod* one) {
      return one->ending.own->likeness != ended.front()->ending.own->likeness;
    };
    if (std::ranges::any_of(ended, differs)) return std::nullopt;
    // An exit code that all share is not the same error.
    const Ending& first = ended.front()->ending;
    if (ended.size() > 1 && first.own->certainty == Certainty::kWordless && first.last_remark.empty())
      return std::nullopt;
    return Rooted(Proof::kOwnError, ended.front());
  }

  // A pod whose process hangs says nothing, or only what its launcher was told when the others gave up.
  bool IsSilent(const RunPod& one) const {
    const Ending& ending = one.ending;
    if (ending.of_peer) return ending.of_peer->symptom == Symptom::kTold && first_blame().symptom > Symptom::kTold;
    return one.state == RunPod::State::kRuns || (ending.own && ending.own->certainty == Certainty::kStopped);
  }

  std::optional<Root> AbsentPod() const {
    const auto in_state = [this](RunPod::State state) {
      return Those([state](const RunPod& one) { return one.state == state; });
    };
    // The likelier come first: a pod that is silent may only be waiting for one of the others.
    RunPods wordless = WithError(Certainty::kWordless);
    std::erase_if(wordless, [](const RunPod* one) { return IsUnread(*one); });
    const RunPods groups[] = {wordless, in_state(RunPod::State::kNotStarted), in_state(RunPod::State::kSucceeded),
                              in_state(RunPod::State::kGone),
                              Those([this](const RunPod& one) { return IsSilent(one) || IsUnread(one); })};
    const auto rooted = [this](const RunPod* one) {
      const std::optional<OwnError>& own = one->ending.own;
      const bool by_own = own && own->certainty == Certainty::kWordless && !IsUnread(*one);
      return Rooted(by_own ? Proof::kOwnError : Proof::kAbsence, one);
    };
    for (const RunPods& group : groups) {
      const auto blamed =
          std::ranges::find_if(group, [&](const RunPod* one) { return IsCalled(*one, first_blame().peer); });
      if (blamed != group.end()) return rooted(*blamed);
    }
    for (const RunPods& group : groups) {
      if (group.size() == 1) return rooted(group.front());
      if (!group.empty())
        return Rooted(Proof::kUnsettled, followers_.size() == 1 ? followers_.front() : group.front(), group);
    }
    return std::nullopt;
  }

  // The only follower that passes `test`; null if there are none or several.
  template <typename Test>
  const RunPod* OnlyFollower(Test test) const {
    const auto passes = [&](const RunPod* one) { return test(*one, *one->ending.of_peer); };
    const bool is_alone = followers_.size() > 1 && std::ranges::count_if(followers_, passes) == 1;
    return is_alone ? *std::ranges::find_if(followers_, passes) : nullptr;
  }

  const RunPod* OddOneOut() const {
    std::optional<int64_t> fewest;
    std::optional<int> alone;
    for (const RunPod* one : followers_) {
      const PeerError& blame = *one->ending.of_peer;
      if (!alone) alone = blame.alone_at_barrier;
      if (blame.last_enqueued) fewest = std::min(fewest.value_or(*blame.last_enqueued), *blame.last_enqueued);
    }
    if (alone) return OnlyFollower([&](const RunPod& one, const PeerError&) { return IndexOf(one) == alone; });
    if (first_blame().symptom != Symptom::kTimedOut) return nullptr;
    const auto has_count = [](const RunPod* one) { return one->ending.of_peer->last_enqueued.has_value(); };
    if (std::ranges::all_of(followers_, has_count))
      return OnlyFollower([&](const RunPod&, const PeerError& blame) { return blame.last_enqueued == fewest; });
    // It came to the collective after the others had given up, and found them gone.
    return OnlyFollower([&](const RunPod&, const PeerError& blame) {
      return blame.symptom == Symptom::kPeerClosed && blame.time > first_blame().time + kSkew;
    });
  }

  // Every pod blames a peer.
  Root AmongFollowers() const {
    if (first_blame().symptom <= Symptom::kAwaitsPeers) {
      const RunPod* outside =
          OnlyFollower([](const RunPod&, const PeerError& blame) { return blame.symptom == Symptom::kCannotConnect; });
      return Rooted(Proof::kNeverMet, outside != nullptr ? outside : followers_.front());
    }
    const RunPod* odd = OddOneOut();
    return odd != nullptr ? Rooted(Proof::kOddOneOut, odd) : Rooted(Proof::kUnsettled, followers_.front());
  }

  std::span<const RunPod> pods_;
  RunPods followers_;  // The earliest first.
  std::set<uint64_t> survived_;
};

}  // namespace

std::optional<Root> FindRoot(std::span<const RunPod> pods) { return RootFinder(pods).Find(); }

bool IsCalled(const RunPod& pod, std::string_view host) {
  if (host.empty()) return false;
  const std::string_view label = host.substr(0, host.find('.'));
  if (label == pod.name) return true;
  return pod.pod != nullptr && (host == pod.pod->root["status"]["podIP"].text() ||
                                (!label.empty() && label == pod.pod->root["spec"]["hostname"].text()));
}

}  // namespace jobgate::logs
