#include "diagnose/logs/run_cause.h"

#include <algorithm>

#include "base/masking.h"
#include "base/text.h"
#include "diagnose/logs/node_health.h"
#include "diagnose/logs/root.h"

namespace jobgate::logs {
namespace {

constexpr size_t kMostObjects = 10;

std::string NameOf(const RunPod& one) { return one.name.empty() ? "a pod that is gone" : Printable(one.name); }

// A rule's fix is a sentence, and a cause's is a clause.
std::string AsClause(std::string_view sentence) {
  return Lower(sentence.substr(0, 1)) + std::string(sentence.substr(1, sentence.size() - 2));
}

std::string FieldOfClass(const FailureClass& kind, const JobPod* pod, std::string_view container) {
  if (pod == nullptr || pod->role == nullptr) return "";
  Field field = kind.in_pod.empty() ? pod->WrittenContainer(container) : pod->role->spec;
  const std::string_view path = kind.in_pod.empty() ? kind.in_container : kind.in_pod;
  if (!field || path.empty()) return "";
  if (path == "command" && !field["command"] && field["args"]) return stuck::PathInManifest(field["args"]);
  for (const std::string_view key : Split(path, '.')) field = field[key];
  return stuck::PathInManifest(field);
}

void ApplyClass(const FailureClass& kind, const JobPod* pod, std::string_view container, Cause& cause) {
  cause.rule = kind.rule.id;
  cause.subject.clear();
  cause.field = FieldOfClass(kind, pod, container);
  cause.fix = AsClause(kind.rule.fix);
  if (kind.fault == Fault::kJob) cause.fix = "the job is at fault: " + cause.fix;
  if (kind.fault == Fault::kImage) cause.fix = "the image is at fault: " + cause.fix;
  if (kind.fault != Fault::kNode) return;
  const std::string node = pod == nullptr ? "" : Printable(pod->node_name);
  cause.subject = node;
  cause.fix = node.empty() ? "the node is at fault, and not the job: " + cause.fix
                           : fmt::format(
                                 "the node {0} is at fault, and not the job: have it drained and checked, and "
                                 "until then avoid it with a nodeAffinity of kubernetes.io/hostname NotIn [{0}]",
                                 node);
}

void BlameNode(const JobPod& pod, std::string_view sign, Cause& cause) {
  cause.message += fmt::format("; its node {} {}", Printable(pod.node_name), sign);
  ApplyClass(ClassCalled(kNodeFault), &pod, {}, cause);
  cause.evidence = Basis::kObjects;
}

// Words the root of a run as a cause.
class RunWording {
 public:
  RunWording(const stuck::Evidence& evidence, std::span<const RunPod> pods, Root root)
      : evidence_(evidence), pods_(pods), root_(std::move(root)) {}

  Cause Word() {
    const bool read_any = std::ranges::any_of(pods_, &RunPod::log_was_read);
    cause_ = {
        .rule = stuck::kExitCode, .outlook = Outlook::kFinal, .evidence = read_any ? Basis::kLog : Basis::kMessage};
    if (root_.error != nullptr) {
      WordOwnError(*root_.pod, *root_.error);
    } else if (root_.proof == Root::Proof::kAbsence || root_.proof == Root::Proof::kOddOneOut) {
      WordSuspect(*root_.pod);
    } else if (!WordPodOnBadNode()) {
      WordUnsettled();
    }
    if (!root_.pod->log.source.container.empty()) cause_.log = root_.pod->log.source;
    cause_.pods = std::max(cause_.pods, std::ssize(cause_.objects));
    return std::move(cause_);
  }

 private:
  void AddObject(const RunPod& one) {
    const std::string reference = "Pod/" + Printable(one.name);
    const bool is_named = std::ranges::find(cause_.objects, reference) != cause_.objects.end();
    if (!one.name.empty() && !is_named && cause_.objects.size() < kMostObjects) cause_.objects.push_back(reference);
  }

  // Returns a text such as " (rank 2, on gpu-17)".
  static std::string Whereabouts(const RunPod& one, std::optional<int> rank = std::nullopt,
                                 std::string_view host = {}) {
    std::vector<std::string> parts;
    if (rank) parts.push_back(fmt::format("rank {}", *rank));
    if (!host.empty()) {
      parts.push_back("on the host " + Relayed(host, 100));
    } else if (one.pod != nullptr && !one.pod->node_name.empty()) {
      parts.push_back("on " + Printable(one.pod->node_name));
    }
    return parts.empty() ? "" : " (" + Join(parts, ", ") + ")";
  }

  // Returns a text such as "the other 63 pods", or "2 other pods".
  std::string Others(int64_t count) const {
    if (count + 1 < std::ssize(pods_)) return Count(count, "other pod");
    return count == 1 ? "the other pod" : fmt::format("the other {} pods", count);
  }

  int64_t FollowersBeside(const RunPod& root) const {
    return std::ranges::count_if(
        pods_, [&](const RunPod& one) { return &one != &root && one.ending.of_peer && !HasSameError(one, root); });
  }

  static bool HasSameError(const RunPod& one, const RunPod& root) {
    return one.ending.own && root.ending.own && one.ending.own->likeness == root.ending.own->likeness;
  }

  const PeerError& first_blame() const { return *root_.first_follower.blame; }

  Time FailedAt() const {
    return std::chrono::floor<std::chrono::seconds>(root_.error != nullptr ? root_.error->time : first_blame().time);
  }

  std::optional<std::string> SignAgainst(const RunPod& one, Time at) const {
    return one.pod == nullptr ? std::nullopt : SignOfBadNode(*evidence_.job.context, *one.pod, at);
  }

  // Returns the one pod with no error, if the `others` that have one are all the rest. Otherwise returns null.
  const RunPod* OnlySilentPod(int64_t others) const {
    const auto silent =
        std::ranges::find_if(pods_, [](const RunPod& one) { return !one.ending.own && !one.ending.of_peer; });
    return silent != pods_.end() && others + 1 == std::ssize(pods_) ? &*silent : nullptr;
  }

  // An error so late may be what kept the others waiting, or only what their leaving led to.
  bool CameAfterTheFollowers(const RunPod& reporter, const OwnError& error) const {
    constexpr std::chrono::seconds kLongAfter{30};
    return root_.first_follower.pod != nullptr && root_.first_follower.pod != &reporter &&
           error.time > first_blame().time + kLongAfter;
  }

  void WordOwnError(const RunPod& reporter, const OwnError& error) {
    const auto host = std::ranges::find_if(pods_, [&](const RunPod& one) { return IsCalled(one, error.host); });
    const RunPod& culprit = host == pods_.end() ? reporter : *host;
    const std::string where = Whereabouts(culprit, error.rank, host == pods_.end() ? error.host : "");
    AddObject(culprit);
    AddObject(reporter);
    const int64_t same = std::ranges::count_if(pods_, [&](const RunPod& one) { return HasSameError(one, reporter); });
    const bool is_everywhere = same > 1 && same == std::ssize(pods_);
    const bool may_follow = !error.is_program_bug && error.failure_class == nullptr;
    const RunPod* spared = may_follow && same > 1 ? OnlySilentPod(same) : nullptr;
    const bool came_late = may_follow && CameAfterTheFollowers(reporter, error);
    const bool in_doubt = error.certainty == Certainty::kDoubtful || error.is_vague || spared != nullptr || came_late;
    cause_.message = is_everywhere
                         ? fmt::format("{} pods failed with the same error, first {}{}",
                                       same == 2 ? "both" : fmt::format("all {}", same), NameOf(culprit), where)
                         : fmt::format("{} {}failed{}{}", NameOf(culprit), in_doubt ? "probably " : "",
                                       pods_.size() > 1 ? " first" : "", where);
    if (&culprit != &reporter) cause_.message += fmt::format(", as {} reports", NameOf(reporter));
    cause_.message += ": " + error.text + (error.place.empty() ? "" : ", at " + error.place);
    if (reporter.state == RunPod::State::kRuns) cause_.message += "; it has not exited";
    if (same > 1 && !is_everywhere) cause_.message += fmt::format("; {} had the same error", Others(same - 1));
    if (const int64_t followers = FollowersBeside(reporter); followers > 0)
      cause_.message += fmt::format("; {} {}", Others(followers),
                                    came_late ? "had blamed a peer before that" : "then lost contact with it");
    for (const RunPod& one : pods_) {
      if (HasSameError(one, reporter)) AddObject(one);
    }
    cause_.pods = same;
    if (spared != nullptr)
      cause_.message += fmt::format("; only {} shows none, so they may have waited for it", NameOf(*spared));
    NoteRival(reporter, error);
    WordFault(culprit, error, is_everywhere);
  }

  // Clocks differ, so another error at about the same time may have been the first.
  void NoteRival(const RunPod& root, const OwnError& error) {
    const auto rival = std::ranges::find_if(pods_, [&](const RunPod& one) {
      const std::optional<OwnError>& own = one.ending.own;
      return own && own->certainty == Certainty::kSure && !HasSameError(one, root) &&
             own->time < error.time + std::chrono::seconds(1);
    });
    if (rival == pods_.end()) return;
    cause_.message += fmt::format("; {} had another error within a second, and may have been first", NameOf(*rival));
    AddObject(*rival);
  }

  void WordFault(const RunPod& culprit, const OwnError& error, bool is_everywhere) {
    const std::string command = fmt::format("`jobgate why {} -n {} --logs`", Printable(evidence_.job.name),
                                            Printable(evidence_.job.namespace_name));
    cause_.fix = error.is_program_bug ? "the job is at fault: correct that error" : "find what led to that";
    if (root_.pod->log_was_read) cause_.fix += fmt::format("; {} shows the lines around it", command);
    const FailureClass* kind = error.failure_class;
    if (kind != nullptr) ApplyClass(*kind, culprit.pod, culprit.log.source.container, cause_);
    if (kind != nullptr && kind->fault == Fault::kNode &&
        (is_everywhere || (!error.host.empty() && !IsCalled(culprit, error.host))))
      ApplyClass(*kind, nullptr, {}, cause_);
    const std::optional<std::string> sign = SignAgainst(culprit, FailedAt());
    if (!sign) return;
    const bool blames_job =
        kind == nullptr ? error.is_program_bug : kind->fault == Fault::kJob || kind->fault == Fault::kImage;
    if (!blames_job && !is_everywhere) return BlameNode(*culprit.pod, *sign, cause_);
    cause_.message += fmt::format("; apart from that, its node {} {}", Printable(culprit.pod->node_name), *sign);
  }

  static std::string_view HowAbsent(const RunPod& one) {
    switch (one.state) {
      case RunPod::State::kGone:
        return "it is gone, and so is its log";
      case RunPod::State::kNotStarted:
        return "it never started";
      case RunPod::State::kSucceeded:
        return "it left early, with exit code 0";
      case RunPod::State::kRuns:
        return one.log_was_read ? "it still runs, and shows no error" : "it still runs, and its log was not read";
      case RunPod::State::kFailed:
        break;
    }
    return one.log_was_read ? "it showed no error, and was ended only after the others gave up"
                            : "it failed, and its log was not read";
  }

  void WordSuspect(const RunPod& suspect) {
    std::string_view how = HowAbsent(suspect);
    if (root_.proof == Root::Proof::kOddOneOut) {
      how = first_blame().symptom == Symptom::kTold ? "it came to its end while the others were still at work"
                                                    : "it had not reached the collective at which the others waited";
    }
    cause_.message = fmt::format("{}{} is the likely root: {}", NameOf(suspect), Whereabouts(suspect), how);
    if (const std::optional<OwnError>& own = suspect.ending.own; own && own->certainty == Certainty::kDoubtful) {
      cause_.message += fmt::format(", but for one that it may have caught: {}", own->text);
    } else if (!suspect.ending.last_remark.empty()) {
      cause_.message += ", and its last line is " + Quote(suspect.ending.last_remark);
    }
    cause_.message += fmt::format("; {} only blamed a peer: {}", Others(FollowersBeside(suspect)), first_blame().text);
    AddObject(suspect);
    ApplyClass(ClassCalled(kSilentRank), suspect.pod, {}, cause_);
    if (suspect.state == RunPod::State::kGone)
      cause_.fix =
          "look for its log wherever the cluster keeps them; to keep it next time, have the operator leave its pods";
    if (const std::optional<std::string> sign = SignAgainst(suspect, FailedAt()))
      BlameNode(*suspect.pod, *sign, cause_);
  }

  // Where the logs do not tell the pods apart, their nodes may.
  bool WordPodOnBadNode() {
    constexpr size_t kMostNodesFetched = 8;
    // One list then costs less than a call for each.
    if (pods_.size() > kMostNodesFetched) evidence_.job.context->List("nodes", {});
    for (const RunPod& one : pods_) {
      const std::optional<std::string> sign = SignAgainst(one, FailedAt());
      if (!sign) continue;
      root_.pod = &one;
      cause_.message =
          fmt::format("{} is the likely root: the logs only blame a peer ({})", NameOf(one), first_blame().text);
      AddObject(one);
      BlameNode(*one.pod, *sign, cause_);
      return true;
    }
    return false;
  }

  void WordUnsettled() {
    const RunPod& first = *root_.pod;
    AddObject(first);
    if (root_.proof == Root::Proof::kNeverMet && first.ending.of_peer) {
      cause_.message = fmt::format("the pods never all met, and none shows an error of its own; {}{} says: {}",
                                   NameOf(first), Whereabouts(first), first.ending.of_peer->text);
      return ApplyClass(ClassCalled(kRendezvous), first.pod, first.log.source.container, cause_);
    }
    std::vector<std::string> names;
    for (const RunPod* suspect : root_.suspects) {
      if (!suspect->name.empty()) names.push_back(suspect->name);
      AddObject(*suspect);
    }
    const auto followers =
        std::ranges::count_if(pods_, [](const RunPod& one) { return one.ending.of_peer.has_value(); });
    cause_.message =
        fmt::format("the logs do not settle which pod failed first: {} of {} only blamed a peer, first {}: {}",
                    followers, Count(std::ssize(pods_), "pod"), NameOf(*root_.first_follower.pod), first_blame().text);
    if (!root_.suspects.empty()) {
      cause_.message += fmt::format("; it may be any of {}", names.empty() ? "the pods that are gone" : SomeOf(names));
    }
    ApplyClass(ClassCalled(kLostPeer), nullptr, {}, cause_);
    if (!root_.suspects.empty()) cause_.fix = "find out what those pods were doing; if all were well, " + cause_.fix;
  }

  const stuck::Evidence& evidence_;
  std::span<const RunPod> pods_;
  Root root_;
  Cause cause_;
};

}  // namespace

RunFailure ExplainRun(const stuck::Evidence& evidence, LogReader& reader, std::span<const FailedPod> failed) {
  std::vector<RunPod> pods = PodsOfRun(evidence, failed);
  ReadEndings(reader, pods);
  std::optional<Root> root = FindRoot(pods);
  if (!root || !root->is_sure()) {
    ReadFurtherBack(reader, pods);
    root = FindRoot(pods);
  }
  RunFailure failure{.read_any = std::ranges::any_of(pods, &RunPod::log_was_read)};
  const bool has_text =
      failure.read_any || std::ranges::any_of(pods, [](const RunPod& one) { return !one.termination_message.empty(); });
  if (!root || !has_text) return failure;
  if (root->proof == Root::Proof::kDisrupted) {
    failure.disrupted = root->pod->pod;
  } else {
    failure.cause = RunWording(evidence, pods, *std::move(root)).Word();
  }
  return failure;
}

void BlameUnhealthyNode(const stuck::Evidence& evidence, const JobPod& pod, Time failed, Cause& cause) {
  if (const std::optional<std::string> sign = SignOfBadNode(*evidence.job.context, pod, failed))
    BlameNode(pod, *sign, cause);
}

}  // namespace jobgate::logs
