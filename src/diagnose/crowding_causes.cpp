#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "diagnose/unscheduled.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::stuck {
namespace {

using fit::Barrier;
using fit::NodeSet;
using fit::PlacedPod;

std::string_view StateOfTaint(std::string_view key) {
  if (key == "node.kubernetes.io/unschedulable") return "cordoned";
  if (key == "node.kubernetes.io/not-ready") return "not ready";
  if (key == "node.kubernetes.io/unreachable") return "unreachable";
  return {};
}

std::string Are(int64_t count) { return fmt::format("{} {}", count, count == 1 ? "is" : "are"); }

class CrowdingWriter {
 public:
  CrowdingWriter(const Evidence& evidence, const fit::Candidate& at_best, const fit::Candidate& now)
      : evidence_(evidence),
        best_(at_best),
        now_(now),
        index_(now.view.nodes),
        usable_(at_best.UsableNodes()),
        left_(usable_) {}

  std::optional<Crowding> Run() {
    AddNodesAway();
    AddMissingDevices();
    std::string amiss = NamesOf(usable_ - left_);
    for (const Barrier& barrier : now_.barriers) AddBarrier(barrier);
    AddHolders();
    if (parts_.empty()) return std::nullopt;
    return Crowding{fmt::format("of the {} that they may use, {}", Count(usable_.size(), "node"), Join(parts_, "; ")),
                    has_holders_, std::move(amiss)};
  }

 private:
  std::string NamesOf(const NodeSet& nodes) const {
    constexpr size_t kMostNames = 3;
    const size_t wanted = std::min(kMostNames, static_cast<size_t>(nodes.size()));
    std::vector<std::string> names;
    for (const auto& [name, node] : index_.names().by_value) {
      if (names.size() == wanted) break;
      if (nodes.contains(node.first())) names.push_back(Printable(name));
    }
    return Join(names, ", ") + (nodes.size() > std::ssize(names) ? ", ..." : "");
  }

  void AddNodesAway() {
    std::map<std::string, NodeSet> by_state;
    for (const auto& [key, group] : index_.groups()) {
      if (!now_.tolerates || now_.tolerates(now_.view, *group.shape) || group.nodes.CountCommon(left_, 1) == 0)
        continue;
      std::vector<Taint> taints = group.shape->passing_taints;
      taints.insert(taints.end(), group.shape->taints.begin(), group.shape->taints.end());
      const auto blocks = [&](const Taint& taint) { return !now_.tolerates(now_.view, {.taints = {taint}}); };
      const std::string& taint = std::ranges::find_if(taints, blocks)->key;
      const std::string_view state = StateOfTaint(taint);
      by_state[state.empty() ? "tainted for now with " + Printable(taint) : std::string(state)] |= group.nodes & left_;
    }
    for (const auto& [state, nodes] : by_state) {
      parts_.push_back(fmt::format("{} {} ({})", Are(nodes.size()), state, NamesOf(nodes)));
      left_ = left_ - nodes;
    }
  }

  void AddMissingDevices() {
    NodeSet lacking;
    std::string example;
    for (const auto& [key, group] : index_.groups()) {
      const fit::NodeShape& shape = *group.shape;
      for (const auto& [resource, amount] : shape.devices) {
        if (now_.size[resource] == Quantity() || group.nodes.CountCommon(left_, 1) == 0) continue;
        if (now_.PodsPerNode(shape) == best_.PodsPerNode(shape)) continue;
        example = fmt::format("{} offers only {} of its {}", NamesOf(NodeSet::Range((group.nodes & left_).first(), 1)),
                              shape.allocatable[resource].str(), Measure(amount, resource));
        lacking |= group.nodes & left_;
        if (now_.PodsPerNode(shape) == 0) left_ = left_ - group.nodes;
      }
    }
    if (lacking.empty()) return;
    parts_.push_back(fmt::format("{} short of healthy devices ({})", Are(lacking.size()), example));
  }

  void AddBarrier(const Barrier& barrier) {
    // These are in the order of Barrier::Kind.
    constexpr std::array kWhy = {"ruled out by a host port that is held by",
                                 "ruled out by a ReadWriteOncePod claim that is held by",
                                 "ruled out by an anti-affinity with",
                                 "ruled out by a pod affinity for the place of",
                                 "ruled out by a pod affinity that no pod meets",
                                 "ruled out by a topology spread that counts"};
    const NodeSet nodes = barrier.nodes & left_;
    if (nodes.empty()) return;
    Holders holders;
    for (const PlacedPod* pod : barrier.pods) Add(*pod, Quantity(), holders);
    has_holders_ = has_holders_ || parts_.empty() || !IsOnlyOwn(holders);
    parts_.push_back(fmt::format("{} {}{}{}", Are(nodes.size()), kWhy[static_cast<size_t>(barrier.kind)],
                                 barrier.pods.empty() ? "" : " ", Describe(holders, "", {})));
    left_ = left_ - nodes;
  }

  struct Share {
    void Add(const Share& more) { *this = {amount + more.amount, pods + more.pods}; }
    Share Less(const Share& some) const { return {amount + some.amount * -1, pods - some.pods}; }

    Quantity amount;
    int64_t pods = 0;
  };
  using Holders = std::map<std::string, Share>;  // One with no name stands for all that may not be named.

  static constexpr size_t kMostHolders = 3;
  static constexpr const char* kOwnPods = "this job's own pods";
  static bool IsOnlyOwn(const Holders& holders) { return holders.size() == 1 && holders.contains(kOwnPods); }

  std::string NameOfHolder(const PlacedPod& pod) const {
    const fit::PodFootprint& footprint = *pod.footprint;
    const bool is_near = footprint.namespace_name == evidence_.job.namespace_name;
    std::string name = footprint.owner.empty() ? "Pod/" + pod.name : footprint.owner;
    if (!is_near) name = evidence_.may_name_others ? fmt::format("{} in {}", name, footprint.namespace_name) : "";
    return footprint.is_leaving && !name.empty() ? name + ", which is being deleted" : name;
  }

  void Add(const PlacedPod& pod, const Quantity& amount, Holders& holders) const {
    const char* leaving = pod.footprint->is_leaving ? ", which is being deleted" : "";
    holders[now_.view.occupancy.IsOwn(pod) ? std::string(kOwnPods) + leaving : NameOfHolder(pod)].Add({amount, 1});
  }

  // `rest` are holders that are smaller than those named, and have been left out already.
  static std::string Describe(const Holders& holders, std::string_view resource, Share rest) {
    std::vector<std::pair<std::string, Share>> largest(holders.begin(), holders.end());
    std::ranges::stable_sort(largest, std::greater(), [](const auto& holder) { return holder.second.amount; });
    const auto word = [&](const std::string& name, const Share& share) {
      return resource.empty() || holders.size() == 1 ? name : fmt::format("{} ({})", name, share.amount.str());
    };
    std::vector<std::string> words;
    for (const auto& [name, share] : largest) {
      if (name.empty()) continue;
      if (words.size() < kMostHolders) {
        words.push_back(word(Printable(Shorten(name, 200)), share));
      } else {
        rest.Add(share);
      }
    }
    if (rest.pods > 0) words.push_back(word(Count(rest.pods, "more pod"), rest));
    if (const auto others = holders.find(""); others != holders.end())
      words.push_back(word(Count(others->second.pods, "pod") + " in other namespaces", others->second));
    const std::vector<std::string_view> views(words.begin(), words.end());
    return ListOf(views, "and");
  }

  // Finds the resource whose use costs the pods the most nodes. Devices win a tie, since a job is placed by them.
  void AddHolders() {
    std::string_view scarce;
    const fit::Stock* scarcest = nullptr;
    std::pair<int64_t, int64_t> worst;
    for (const auto& [resource, amount] : now_.size) {
      const auto stock = std::ranges::find(now_.stocks, fit::LeftoverKey(resource), &fit::Stock::key);
      if (stock == now_.stocks.end()) continue;
      std::pair<int64_t, int64_t> loss;
      for (const auto& [left, nodes] : stock->nodes_by_amount) {
        if (left < stock->need) loss.first += nodes.CountCommon(left_);
        if (IsExtended(resource)) loss.second += nodes.CountCommon(left_);
      }
      if (loss <= worst) continue;
      worst = loss;
      scarce = resource;
      scarcest = &*stock;
    }
    if (scarcest != nullptr) AddHoldersOf(scarce, *scarcest, worst.first);
  }

  // The pods of one owner, and what they hold.
  struct Holding {
    const PlacedPod* first;
    Share share;
  };
  using OwnerKey = std::tuple<std::string_view, std::string_view, std::string_view, bool>;

  struct Holdings {
    std::map<OwnerKey, Holding> by_owner;
    std::vector<Holding> largest_first;
    Share total;
  };

  static OwnerKey KeyOf(const PlacedPod& pod) {
    const fit::PodFootprint& footprint = *pod.footprint;
    return {footprint.owner, footprint.owner.empty() ? std::string_view(pod.name) : "", footprint.namespace_name,
            footprint.is_leaving};
  }

  static Quantity HeldBy(const PlacedPod& pod, std::string_view resource) {
    return resource == "pods" ? Quantity(1) : pod.footprint->requests[resource];
  }

  bool IsLeft(std::string_view node_name) const {
    const NodeSet& node = index_.names().With(node_name);
    return !node.empty() && left_.contains(node.first());
  }

  // Returns those on the nodes that are left. Most jobs that wait ask this of the same nodes.
  std::shared_ptr<const Holdings> HoldingsOf(std::string_view resource) const {
    std::string nodes(index_.end_number(), '0');
    left_.ForEach([&nodes](uint32_t node) { nodes[node] = '1'; });
    const fit::PlacedPods& all = *now_.view.occupancy.pods;
    const bool is_busy = now_.view.is_busy();
    return all.Remember(fmt::format("holdings {} {} {} {}", index_.serial(), is_busy, resource, nodes), [&] {
      Holdings holdings;
      for (const auto& [name, pods] : all.by_node) {
        if (!IsLeft(name)) continue;
        for (const auto& pod : pods) {
          if (const Quantity amount = HeldBy(*pod, resource); amount > Quantity() && (is_busy || pod->footprint->stays))
            holdings.by_owner.try_emplace(KeyOf(*pod), Holding{pod.get()}).first->second.share.Add({amount, 1});
        }
      }
      for (const auto& [key, holding] : holdings.by_owner) {
        holdings.largest_first.push_back(holding);
        holdings.total.Add(holding.share);
      }
      std::ranges::stable_sort(holdings.largest_first, std::greater(),
                               [](const Holding& holding) { return holding.share.amount; });
      return holdings;
    });
  }

  // Names the job's own pods and the largest of the others. Returns the sum of those that need no name.
  Share FindHolders(std::string_view resource, Holders& holders) const {
    std::map<OwnerKey, Share> own;
    for (const PlacedPod* pod : now_.view.occupancy.OwnPods()) {
      const Quantity amount = HeldBy(*pod, resource);
      if (amount <= Quantity() || !IsLeft(pod->node) || !now_.view.occupancy.Counts(*pod)) continue;
      Add(*pod, amount, holders);
      own[KeyOf(*pod)].Add({amount, 1});
    }
    const std::shared_ptr<const Holdings> holdings = HoldingsOf(resource);
    // Another pod may name the same owner as the job's own do.
    for (const auto& [key, share] : own) {
      const auto found = holdings->by_owner.find(key);
      if (found != holdings->by_owner.end() && found->second.share.pods > share.pods)
        holders[NameOfHolder(*found->second.first)].Add(found->second.share.Less(share));
    }
    size_t named = 0;
    for (const auto& [first, share] : holdings->largest_first) {
      if (named == kMostHolders && evidence_.may_name_others) break;
      if (own.contains(KeyOf(*first))) continue;
      if (!evidence_.may_name_others && first->footprint->namespace_name != evidence_.job.namespace_name) {
        holders[""].Add(share);
      } else if (named < kMostHolders) {
        ++named;
        holders[NameOfHolder(*first)].Add(share);
      }
    }
    Share rest = holdings->total;
    for (const auto& [name, share] : holders) rest = rest.Less(share);
    return rest;
  }

  void AddHoldersOf(std::string_view resource, const fit::Stock& stock, int64_t full) {
    Holders holders;
    const Share rest = FindHolders(resource, holders);
    Quantity held = rest.amount;
    for (const auto& [name, share] : holders) held = held + share.amount;
    std::string part = full > 0 ? fmt::format("{} {} no room for {}", full, full == 1 ? "has" : "have", stock.words)
                                : fmt::format("too few have room for {}", stock.words);
    part += fmt::format(", with {} in use by {}",
                        resource == "pods" ? Count(held.units(), "place") : Measure(held, resource),
                        Describe(holders, resource, rest));
    int64_t scattered = 0;
    int64_t most = 0;
    for (const auto& [left, nodes] : stock.nodes_by_amount) {
      if (left >= stock.need || nodes.CountCommon(left_, 1) == 0) continue;
      scattered = SaturatingAdd(scattered, SaturatingMultiply(left, nodes.CountCommon(left_)));
      most = left;
    }
    if (IsExtended(resource) && scattered >= stock.need) {
      part +=
          fmt::format("; {} are free there, but at most {} on one node", Measure(Quantity(scattered), resource), most);
    }
    // Where nodes are amiss, that is the cause, and not the pods that the job already has.
    has_holders_ = has_holders_ || parts_.empty() || !IsOnlyOwn(holders);
    parts_.push_back(std::move(part));
    if (const int64_t room = now_.CountPods(); full > 0 && room > 0 && room < now_.pod.role->replicas)
      parts_.push_back(fmt::format("the rest would take {} of the {} that wait", room, now_.pod.role->replicas));
  }

  const Evidence& evidence_;
  const fit::Candidate& best_;
  const fit::Candidate& now_;
  const fit::NodeIndex& index_;
  const NodeSet usable_;
  NodeSet left_;  // No part accounts for these yet.
  std::vector<std::string> parts_;
  bool has_holders_ = false;
};

}  // namespace

std::optional<Crowding> DescribeCrowding(const Evidence& evidence, const fit::Candidate& at_best,
                                         const fit::Candidate& now) {
  return CrowdingWriter(evidence, at_best, now).Run();
}

}  // namespace jobgate::stuck
