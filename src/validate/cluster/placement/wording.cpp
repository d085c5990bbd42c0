#include <algorithm>
#include <stdexcept>

#include "base/text.h"
#include "validate/cluster/placement/placement.h"

namespace jobgate::fit {
namespace {

std::string WantedLabel(const NoSuchLabel& misfit) {
  const std::string key = Shorten(misfit.key, 100);
  const std::string_view operation = misfit.field["operator"].text();
  if (operation == "Exists") return "the label " + key;
  if (operation == "DoesNotExist") return "no label " + key;
  const Field values = misfit.field["values"];
  if (operation.empty() || (operation == "In" && values.size() == 1))
    return fmt::format("{}={}", key, Shorten(misfit.value, 63));
  return fmt::format("{} {} ({})", key, operation, Shorten(Join(ReadStrings(values), ", "), 120));
}

// Returns the likes of "2 nodes and 1 pool".
std::string CountWithPools(const NodeIndex& index, const NodeSet& nodes) {
  const int64_t pools = std::ranges::count_if(
      index.growths(), [&](const NodeIndex::Growth& growth) { return growth.nodes.CountCommon(nodes, 1) > 0; });
  const int64_t present = (nodes - index.to_come()).size();
  if (pools == 0) return Count(present, "node");
  return present == 0 ? Count(pools, "pool") : fmt::format("{} and {}", Count(present, "node"), Count(pools, "pool"));
}

struct MisfitWording {
  const Candidate& candidate;
  const NodeIndex& index = candidate.view.nodes;
  Field spec = candidate.pod.role->spec;
  std::string subject = candidate.pod.Subject();

  Obstacle operator()(NoSuchNode /*misfit*/) const {
    return {spec["nodeName"], "there is no node " + Show(spec["nodeName"]),
            "remove nodeName, and let the scheduler choose"};
  }

  Obstacle operator()(EmptyTerm /*misfit*/) const {
    return {NodeSelectorTerms(spec), "an empty term of a node affinity matches no node", "fill it in, or remove it"};
  }

  Obstacle operator()(const NoSuchLabel& misfit) const {
    constexpr size_t kFewValues = 8;
    // These are in the order of NoSuchLabel::Source.
    constexpr std::array kWhose = {"", ", and the other terms match none either", ", which its RuntimeClass asks for",
                                   ", which its namespace asks for"};
    const NodeIndex::Label& label = misfit.key == "metadata.name" ? index.names() : index.label(misfit.key);
    std::vector<std::string_view> values;
    for (const auto& [other, nodes] : label.by_value) {
      if (nodes.CountCommon(misfit.among, 1) > 0) values.emplace_back(other);
    }
    const std::string none = misfit.among == index.all() ? "no node"
                                                         : fmt::format("of the {} that {} may otherwise use, none",
                                                                       CountWithPools(index, misfit.among), subject);
    std::string message =
        fmt::format("{} has {}{}{}", none, WantedLabel(misfit), kWhose[static_cast<size_t>(misfit.source)],
                    index.growths().empty() ? "" : ", and no pool can make one");
    std::string fix = "change the selector to match `kubectl get nodes --show-labels`";
    if (!values.empty()) {
      message +=
          fmt::format("; there {} {}", values.size() == 1 ? "is" : "are", SomeOf({values.begin(), values.end()}));
      fix = "check the value, or have such nodes added";
      if (values.size() <= kFewValues && std::ranges::count(values, misfit.value) == 0)
        fix = SuggestSpelling(misfit.value, values, fix);
    } else if (label.nodes.empty()) {
      fix = SuggestKey(misfit.key, fix);
    }
    return {misfit.field, std::move(message), std::move(fix)};
  }

  std::string SuggestKey(std::string_view key, std::string otherwise) const {
    std::vector<std::string_view> keys;
    for (const auto& [other, ignored] : index.labels()) keys.emplace_back(other);
    return SuggestSpelling(key, keys, std::move(otherwise));
  }

  Obstacle operator()(const NoSuchTopology& misfit) const {
    const bool is_elsewhere = !index.label(misfit.key.text()).nodes.empty();
    const std::string fix = "name a label that its nodes have";
    return {misfit.key,
            fmt::format("the {} of {} needs the label {}, and no node{} has it", misfit.rule, subject, Show(misfit.key),
                        is_elsewhere ? " that it may use" : ""),
            is_elsewhere ? fix : SuggestKey(misfit.key.text(), fix)};
  }

  Obstacle operator()(const PoolCannotGrow& misfit) const {
    const NodePool& pool = *misfit.shape->pool;
    std::vector<std::string> limits;
    for (const auto& [resource, limit] : pool.limits)
      limits.push_back(resource == "nodes" ? Count(limit.units(), "node") : Measure(limit, resource));
    const std::string why = !pool.is_ready && !candidate.view.at_its_best
                                ? "it is not ready"
                                : fmt::format("its limit of {} allows no such node", SomeOf(limits));
    return {.field = spec["nodeSelector"],
            .message = fmt::format("only the pool {} could make a node for {}, and {}", Quote(pool.name), subject, why),
            .fix = "ask for less, or tell the platform team",
            .is_own = false};
  }

  Obstacle operator()(Crowded /*misfit*/) const {
    if (!candidate.barriers.empty()) {
      return {candidate.barriers.front().field,
              fmt::format("other pods keep {} off the nodes that it may use", subject), "let it use other nodes"};
    }
    const auto is_scarcer = [](const Stock& stock) { return stock.nodes_by_amount.rbegin()->first / stock.need; };
    std::vector<Stock> stocks = candidate.stocks;
    std::erase_if(stocks, [](const Stock& stock) { return stock.nodes_by_amount.empty() || stock.need <= 0; });
    return {spec["containers"],
            fmt::format("{} needs {}, and no node that it may use has that much left", subject,
                        stocks.empty() ? "room" : std::ranges::min(stocks, {}, is_scarcer).words),
            "ask for less in each pod"};
  }

  Obstacle operator()(const Obstacle& obstacle) const { return obstacle; }

  Obstacle operator()(const NoNodeOfFlavor& misfit) const {
    std::vector<std::string> names;
    for (const QueueConstraints::Flavor& flavor : *misfit.flavors) names.emplace_back(flavor.name);
    return {candidate.queue.queue,
            fmt::format("{} can give {} only the flavor{} {}, and no node that it may use has those labels",
                        candidate.queue.system, subject, names.size() > 1 ? "s" : "", SomeOf(names)),
            "use another queue, or tell the platform team"};
  }

  Obstacle operator()(const TooLarge& misfit) const {
    std::vector<std::string> met;
    for (const std::string_view resource : misfit.met) met.push_back(Measure(candidate.size[resource], resource));
    const std::string needs =
        fmt::format("{} needs {}", subject, Measure(candidate.size[misfit.resource], misfit.resource));
    const std::string with = met.empty() ? "" : " with " + SomeOf(met);
    const Field field = candidate.pod.FieldOf(misfit.resource);
    if (misfit.largest > Quantity()) {
      return {field,
              fmt::format("{}, and the largest node{} that it may use has {}", needs, with, misfit.largest.str()),
              fmt::format("ask for {} or less in each pod", Measure(misfit.largest, misfit.resource))};
    }
    std::set<std::string_view> offered;
    for (const NodeIndex::Group* group : misfit.among) {
      for (const auto& [name, room] : group->shape->allocatable) {
        if (room > Quantity()) offered.insert(name);
      }
    }
    const std::vector<std::string_view> names(offered.begin(), offered.end());
    return {field, fmt::format("{}, and no node{} that it may use has any", needs, with),
            SuggestSpelling(misfit.resource, names, "select nodes that have it, or leave it out")};
  }

  Obstacle operator()(const Untolerated& misfit) const {
    NodeSet nodes;
    for (const NodeIndex::Group* group : misfit.among) nodes |= group->nodes & candidate.selected;
    return {
        spec["tolerations"],
        fmt::format("{} does not tolerate the taint{} {} of the {} that {}", subject,
                    misfit.taints.size() > 1 ? "s" : "", SomeOf({misfit.taints.begin(), misfit.taints.end()}),
                    CountWithPools(index, nodes), nodes != candidate.selected ? "would be large enough" : "it selects"),
        "add a toleration, if those nodes are meant for this job"};
  }
};

std::string NameOfDomain(std::string_view topology) {
  return topology.empty() || topology == kHostnameLabel ? "node" : Printable(Shorten(topology, 100));
}

std::string ListRoles(const std::vector<Member>& members) {
  std::vector<std::string> roles;
  for (const Member& member : members) {
    roles.push_back(fmt::format("{} {} with {}", Shorten(member.candidate->pod.role->name, 63), member.count,
                                TightestNeed(*member.candidate)));
  }
  return Join(roles, " + ");
}

std::string ListSubjects(const std::vector<Member>& members) {
  std::vector<std::string> roles;
  for (const Member& member : members) roles.push_back(member.candidate->pod.Subject());
  return SomeOf(roles);
}

// Returns the likes of "the 2 nodes that they may use would hold 2 if empty".
std::string RoomOfNodes(const GangMisfit& misfit, std::string_view holds) {
  const NodeIndex& index = misfit.members.front().candidate->view.nodes;
  NodeSet usable;
  for (const Member& member : misfit.members) usable |= member.candidate->UsableNodes();
  const bool may_grow = usable.CountCommon(index.to_come(), 1) > 0;
  if (misfit.members.front().candidate->view.is_busy())
    return fmt::format("the {} that they may use would {} now", CountWithPools(index, usable), holds);
  return fmt::format("the {} that they may use would {} if empty{}", CountWithPools(index, usable), holds,
                     may_grow ? " and fully grown" : "");
}

Obstacle DescribeNoDomain(const GangMisfit& misfit) {
  const Tie& tie = *misfit.tie;
  const std::string domain = NameOfDomain(tie.topology);
  const std::string place = !tie.choices.empty() ? "where one volume or device is"
                            : tie.domains > 1    ? fmt::format("in at most {} values of {}", tie.domains, domain)
                            : domain == "node"   ? "on one node"
                                                 : "in one " + domain;
  return {.field = tie.field,
          .message = fmt::format("{} keeps {} ({}) {}, and {} if empty", tie.reason, Count(misfit.pods, "pod"),
                                 ListRoles(misfit.members), place,
                                 misfit.room < misfit.pods ? fmt::format("the largest would hold {}", misfit.room)
                                                           : "none would take them all"),
          .fix = tie.key.starts_with("affinity")
                     ? "make the affinity preferred, name a wider topologyKey, or run fewer pods"
                     : "run fewer pods, or give each pod a claim of its own",
          .is_certain = !tie.key.starts_with("volume")};
}

Obstacle DescribeAboveLimit(const GangMisfit& misfit, const Field& count) {
  Quantity total;
  NodeSet usable;
  for (const Member& member : misfit.members) {
    total = total + member.candidate->size[misfit.resource] * member.count;
    usable |= member.candidate->UsableNodes();
  }
  std::vector<std::string> limits;
  for (const NodeIndex::Growth& growth : misfit.members.front().candidate->view.nodes.growths()) {
    const auto limit = growth.shape->pool->limits.Find(misfit.resource);
    if (limit && growth.nodes.CountCommon(usable, 1) > 0)
      limits.push_back(fmt::format("{} in the pool {}", limit->str(), Quote(growth.shape->pool->name)));
  }
  return {.field = count,
          .message = fmt::format("{} must run at once, with {}, and a limit of {} leaves no room for that",
                                 Count(misfit.pods, "pod"), Measure(total, misfit.resource), SomeOf(limits)),
          .fix = "run fewer or smaller pods, or have the limit raised",
          .is_own = false};
}

}  // namespace

std::string SuggestSpelling(std::string_view word, Words candidates, std::string otherwise) {
  // This leaves the parts that have a digit, such as "h100" and "80gb".
  const auto models = [](std::string_view text) {
    std::string kept;
    std::string part;
    for (const char c : Lower(text) + " ") {
      if (IsAsciiAlphanumeric(c)) {
        part += c;
      } else if (const std::string ended = std::exchange(part, {});
                 std::ranges::any_of(ended, IsDigit) || ended.size() < 3) {
        kept += ended;
      }
    }
    return kept;
  };
  const std::string_view closest = Closest(word, candidates);
  const bool is_slip = !closest.empty() && models(closest) == models(word) &&
                       EditDistance(Lower(word), Lower(closest)) <= (word.size() < 20 ? 1U : 2U);
  return is_slip ? "did you mean " + Quote(closest) + "?" : std::move(otherwise);
}

std::string TightestNeed(const Candidate& candidate) {
  std::map<int64_t, std::string> by_room;
  for (const auto& [resource, amount] : candidate.size) {
    int64_t pods = 0;
    for (const auto& [key, group] : candidate.view.nodes.groups()) {
      if (candidate.PodsPerNode(*group.shape) == 0) continue;
      const int64_t each =
          SchedulerUnits(candidate.view.Room(*group.shape, resource), resource) / SchedulerUnits(amount, resource);
      pods = SaturatingAdd(pods, SaturatingMultiply(each, group.nodes.CountCommon(candidate.selected)));
    }
    const std::string need = resource == "pods" ? "a place among a node's pods" : Measure(amount, resource);
    if (IsExtended(resource) || !by_room.contains(pods)) by_room[pods] = need;
  }
  const NodeSet usable = candidate.UsableNodes();
  for (const Stock& stock : candidate.stocks) {
    int64_t pods = 0;
    NodeSet unbounded = usable;
    for (const auto& [amount, nodes] : stock.nodes_by_amount) {
      pods =
          SaturatingAdd(pods, SaturatingMultiply(amount / std::max<int64_t>(stock.need, 1), nodes.CountCommon(usable)));
      unbounded = unbounded - nodes;
    }
    pods = SaturatingAdd(pods, candidate.CountPods(unbounded));
    if (pods < by_room.begin()->first || (pods == by_room.begin()->first && unbounded.empty()))
      by_room[pods] = stock.words;
  }
  return by_room.begin()->second;
}

Obstacle Describe(const Candidate& candidate) {
  if (!candidate.misfit) throw std::logic_error("a pod that fits has no obstacle");
  return std::visit(MisfitWording{candidate}, *candidate.misfit);
}

Obstacle Describe(const GangMisfit& misfit) {
  const Candidate& largest = *std::ranges::max(misfit.members, {}, &Member::count).candidate;
  const Field count = largest.pod.role->count_field();
  const std::string pods = Count(misfit.pods, "pod");
  const char* fix = "run fewer or smaller pods, or let them use other nodes";
  const char* anti_affinity_fix = "make the anti-affinity preferred, or run fewer pods";
  switch (misfit.reason) {
    case GangMisfit::Reason::kTooFewNodes:
      return {count,
              fmt::format("{} {} pods must run at once, each with {}, and {}", misfit.pods,
                          Shorten(largest.pod.role->name, 63), TightestNeed(largest),
                          RoomOfNodes(misfit, fmt::format("hold {}", misfit.room))),
              fmt::format("run {} or fewer, or let them use other nodes", misfit.room)};
    case GangMisfit::Reason::kTooFewDomains:
      return {misfit.spread->field,
              fmt::format("the anti-affinity of {} allows one pod for each {}; there are {}, and the nodes that "
                          "they may use are in {}",
                          ListSubjects(misfit.members), NameOfDomain(misfit.spread->topology), pods, misfit.room),
              anti_affinity_fix};
    case GangMisfit::Reason::kTooUneven:
      return {
          misfit.spread->field,
          fmt::format("the topology spread of {} lets {} of {} be placed: no {} may have over {} more than the "
                      "emptiest, and {}",
                      ListSubjects(misfit.members), misfit.room, pods, NameOfDomain(misfit.spread->topology),
                      misfit.spread->max_skew,
                      misfit.spread->min_domains > 1
                          ? fmt::format("with fewer than {} of them the emptiest has none", misfit.spread->min_domains)
                          : "one whose nodes are too small or tainted counts too"),
          "select only the nodes that suit the pods, raise maxSkew, or use ScheduleAnyway"};
    case GangMisfit::Reason::kNoRoomApart:
      return {misfit.aversion->field,
              fmt::format("an anti-affinity keeps {} out of any {} that has {}, which leaves room for {} of {}",
                          misfit.members[0].candidate->pod.Subject(), NameOfDomain(misfit.aversion->topology),
                          Shorten(misfit.members[1].candidate->pod.role->name, 63), misfit.room, pods),
              anti_affinity_fix};
    case GangMisfit::Reason::kNoDomain:
      return DescribeNoDomain(misfit);
    case GangMisfit::Reason::kTooFewExclusive:
      return {misfit.exclusive->topology,
              fmt::format("the exclusive topology needs a {} for each of {} ({}), and {} would hold one if empty",
                          NameOfDomain(misfit.exclusive->topology.text()), Count(misfit.pods, "group"),
                          ListRoles(misfit.members), misfit.room == 0 ? "none" : fmt::format("only {}", misfit.room)),
              "run fewer or smaller groups, or name another topology"};
    case GangMisfit::Reason::kAboveLimit:
      return DescribeAboveLimit(misfit, count);
    case GangMisfit::Reason::kNoPacking:
      return {count,
              fmt::format("{} must run at once ({}), and {}", pods, ListRoles(misfit.members),
                          RoomOfNodes(misfit, "not hold them all")),
              fix};
    case GangMisfit::Reason::kTooFewOfAny:
      break;
  }
  return {count,
          fmt::format("{} must run at once, and the nodes that they may use would hold at most {} if empty", pods,
                      misfit.room),
          fix};
}

}  // namespace jobgate::fit
