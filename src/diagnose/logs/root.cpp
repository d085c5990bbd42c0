#include "diagnose/logs/root.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/numbers.h"

namespace jobgate::logs {
namespace {

using Proof = Root::Proof;
using RunPods = std::vector<const RunPod*>;

// A pod with an error of its own.
struct Failed {
  const RunPod* pod = nullptr;
  const OwnError* error = nullptr;
};

// Nodes' clocks differ, and a status has only whole seconds.
constexpr std::chrono::seconds kSkew{2};
// A container that is killed from outside ends, and says so in its status, this long after its process at most.
constexpr std::chrono::seconds kTimeToEnd{5};

// Returns the pod's place among its role's pods, which launchers use as its rank.
std::optional<int> IndexOf(const RunPod& one) {
  const Field labels = one.pod == nullptr ? Field() : one.pod->root["metadata"]["labels"];
  const Field label = labels["batch.kubernetes.io/job-completion-index"];
  return ParseWholly<int>(label ? label.text() : std::string_view(one.name).substr(one.name.rfind('-') + 1));
}

// Whether only the pod's exit code is known, which a follower would have too.
bool IsUnread(const RunPod& one) {
  const std::optional<OwnError>& own = one.ending.own;
  return !one.log_was_read && own && own->is_bare && own->certainty == Certainty::kWordless;
}

class RootFinder {
 public:
  explicit RootFinder(std::span<const RunPod> pods) : pods_(pods) {
    for (const RunPod& one : pods) {
      // A launcher whose processes have left with 0 may still complain that its peers never finished.
      if (one.ending.of_peer && one.state != RunPod::State::kSucceeded)
        followers_.push_back({&one, &*one.ending.of_peer});
      survived_.insert(one.ending.survived.begin(), one.ending.survived.end());
    }
    std::ranges::stable_sort(followers_, {}, [](const Follower& one) { return one.blame->time; });
  }

  std::optional<Root> Find() const {
    if (std::optional<Root> root = FirstSureFailure()) return DeathBehind(*root).value_or(*root);
    const std::vector<Failed> likely = WithError(Certainty::kLikely);
    std::vector<Failed> clear = likely;
    std::erase_if(clear, [](const Failed& one) { return one.error->is_vague; });
    if (!clear.empty()) return Rooted(Proof::kOwnError, LastOutlived(clear));
    if (likely.size() == 1 || (followers_.empty() && !likely.empty()))
      return Rooted(Proof::kOwnError, likely.front().pod);
    if (followers_.empty()) return WithNoFollower();
    if (std::optional<Root> root = AbsentPod()) return root;
    if (!likely.empty()) return Rooted(Proof::kOwnError, likely.front().pod);
    if (const std::vector<Failed> doubtful = WithError(Certainty::kDoubtful); !doubtful.empty())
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

  // Returns the pods with such an error, the earliest first. An error that one pod survived was caught in the others
  // too.
  std::vector<Failed> WithError(Certainty certainty) const {
    std::vector<Failed> found;
    for (const RunPod& one : pods_) {
      const std::optional<OwnError>& own = one.ending.own;
      if (!own || own->certainty != certainty) continue;
      if (certainty != Certainty::kLikely || !survived_.contains(own->likeness)) found.push_back({&one, &*own});
    }
    std::ranges::stable_sort(found, {}, [](const Failed& one) { return one.error->time; });
    if (certainty != Certainty::kDoubtful) return found;
    std::map<uint64_t, int> alike;
    for (const Failed& one : found) ++alike[one.error->likeness];
    std::erase_if(found, [&](const Failed& one) { return alike[one.error->likeness] > 1; });
    return found;
  }

  // The run outlived all but the last of these errors. Returns the first pod that had that one.
  static const RunPod* LastOutlived(const std::vector<Failed>& ordered) {
    const auto likeness = [](const Failed& one) { return one.error->likeness; };
    return std::ranges::find(ordered, likeness(ordered.back()), likeness)->pod;
  }

  Root Rooted(Proof proof, const RunPod* pod, RunPods suspects = {}) const {
    Root root{proof, pod, std::move(suspects)};
    if (const std::optional<OwnError>& own = pod->ending.own; own && proof == Proof::kOwnError) root.error = &*own;
    if (!followers_.empty()) root.first_follower = followers_.front();
    return root;
  }

  const PeerError& first_blame() const { return *followers_.front().blame; }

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
    if (first.error == nullptr) return std::nullopt;
    const OwnError& error = *first.error;
    if (error.is_program_bug || error.is_signal || error.failure_class != nullptr || !error.place.empty())
      return std::nullopt;
    for (const auto [pod, death] : WithError(Certainty::kSure)) {
      if (death->is_signal && death->time <= error.time + kTimeToEnd) return Rooted(Proof::kOwnError, pod);
    }
    return std::nullopt;
  }

  // No pod has a clear error, and none blames a peer.
  std::optional<Root> WithNoFollower() const {
    std::vector<Failed> ended = WithError(Certainty::kWordless);
    if (ended.empty()) ended = WithError(Certainty::kStopped);
    if (ended.empty()) return std::nullopt;
    const Failed& first = ended.front();
    if (first.error->is_bare || !first.pod->log_was_read) return std::nullopt;
    const auto differs = [&](const Failed& one) { return one.error->likeness != first.error->likeness; };
    if (std::ranges::any_of(ended, differs)) return std::nullopt;
    // An exit code that all share is not the same error.
    if (ended.size() > 1 && first.error->certainty == Certainty::kWordless && first.pod->ending.last_remark.empty())
      return std::nullopt;
    return Rooted(Proof::kOwnError, first.pod);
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
    RunPods wordless;
    for (const Failed& one : WithError(Certainty::kWordless)) {
      if (!IsUnread(*one.pod)) wordless.push_back(one.pod);
    }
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
        return Rooted(Proof::kUnsettled, followers_.size() == 1 ? followers_.front().pod : group.front(), group);
    }
    return std::nullopt;
  }

  // Returns the only follower that passes `test`, or null if there are none or several.
  template <typename Test>
  const RunPod* OnlyFollower(Test test) const {
    const auto passes = [&](const Follower& one) { return test(*one.pod, *one.blame); };
    const bool is_alone = followers_.size() > 1 && std::ranges::count_if(followers_, passes) == 1;
    return is_alone ? std::ranges::find_if(followers_, passes)->pod : nullptr;
  }

  const RunPod* OddOneOut() const {
    std::optional<int64_t> fewest;
    std::optional<int> alone;
    for (const Follower& one : followers_) {
      const PeerError& blame = *one.blame;
      if (!alone) alone = blame.alone_at_barrier;
      if (blame.last_enqueued) fewest = std::min(fewest.value_or(*blame.last_enqueued), *blame.last_enqueued);
    }
    if (alone) return OnlyFollower([&](const RunPod& one, const PeerError&) { return IndexOf(one) == alone; });
    if (first_blame().symptom != Symptom::kTimedOut) return nullptr;
    const auto has_count = [](const Follower& one) { return one.blame->last_enqueued.has_value(); };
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
      return Rooted(Proof::kNeverMet, outside != nullptr ? outside : followers_.front().pod);
    }
    const RunPod* odd = OddOneOut();
    return odd != nullptr ? Rooted(Proof::kOddOneOut, odd) : Rooted(Proof::kUnsettled, followers_.front().pod);
  }

  std::span<const RunPod> pods_;
  std::vector<Follower> followers_;  // These pods blame a peer. The earliest comes first.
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
