#include <algorithm>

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
    const int64_t among = misfit.among.size();
    const std::string none =
        among == index.size() ? "no node"
                              : fmt::format("of the {} that {} may otherwise use, none", Count(among, "node"), subject);
    std::string message =
        fmt::format("{} has {}{}", none, WantedLabel(misfit), kWhose[static_cast<size_t>(misfit.source)]);
    std::string fix = "change the selector to match `kubectl get nodes --show-labels`";
    if (!values.empty()) {
      message +=
          fmt::format("; there {} {}", values.size() == 1 ? "is" : "are", SomeOf({values.begin(), values.end()}));
      fix = "select one of those";
      // Two racks or hosts differ by a digit, and neither is a misspelling of the other.
      if (values.size() <= kFewValues && std::ranges::count(values, misfit.value) == 0)
        fix = SuggestClosest(misfit.value, values, fix);
    } else if (label.nodes.empty()) {
      std::vector<std::string_view> keys;
      for (const auto& [other, ignored] : index.labels()) keys.emplace_back(other);
      fix = SuggestClosest(misfit.key, keys, fix);
    }
    return {misfit.field, std::move(message), std::move(fix)};
  }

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
            SuggestClosest(misfit.resource, names, "select nodes that have it, or leave it out")};
  }

  Obstacle operator()(const Untolerated& misfit) const {
    int64_t nodes = 0;
    for (const NodeIndex::Group* group : misfit.among) nodes += group->nodes.CountCommon(candidate.selected);
    return {
        spec["tolerations"],
        fmt::format("{} does not tolerate the taint{} {} of the {} that {}", subject,
                    misfit.taints.size() > 1 ? "s" : "", SomeOf({misfit.taints.begin(), misfit.taints.end()}),
                    Count(nodes, "node"), nodes < candidate.selected.size() ? "would be large enough" : "it selects"),
        "add a toleration, if those nodes are meant for this job"};
  }
};

// Returns "8 GPUs", or whatever else of the pod there is least room for.
std::string TightestNeed(const Candidate& candidate) {
  if (!candidate.exclusions.empty()) {
    const int64_t port = candidate.exclusions.front().host_port;
    return "a node to itself, for " + (port > 0 ? fmt::format("the host port {}", port) : "a pod anti-affinity");
  }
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
  return by_room.begin()->second;
}

}  // namespace

Obstacle Describe(const Candidate& candidate) { return std::visit(MisfitWording{candidate}, *candidate.misfit); }

Obstacle Describe(const GangMisfit& misfit) {
  const Candidate& largest = *std::ranges::max(misfit.members, {}, &Member::count).candidate;
  const Field count = largest.pod.role->count_field();
  const std::string pods = Count(misfit.pods, "pod");
  const char* fix = "run fewer or smaller pods, or let them use other nodes";
  std::vector<std::string> roles;
  switch (misfit.reason) {
    case GangMisfit::Reason::kTooFewNodes:
      return {
          count,
          fmt::format("{} {} pods must run at once, each with {}, and the {} that they may use would hold {} if empty",
                      misfit.pods, Shorten(largest.pod.role->name, 63), TightestNeed(largest),
                      Count(largest.CountNodes(), "node"), misfit.room),
          fmt::format("run {} or fewer, or let them use other nodes", misfit.room)};
    case GangMisfit::Reason::kTooFewDomains:
      for (const Member& member : misfit.members) roles.push_back(member.candidate->pod.Subject());
      return {misfit.exclusion->field,
              fmt::format("the anti-affinity of {} allows one pod for each {}; there are {}, and the nodes that "
                          "they may use are in {}",
                          SomeOf(roles), misfit.exclusion->topology, pods, misfit.room),
              "make the anti-affinity preferred, or run fewer pods"};
    case GangMisfit::Reason::kNoPacking:
      for (const auto& [candidate, each] : misfit.members) {
        roles.push_back(
            fmt::format("{} {} with {}", Shorten(candidate->pod.role->name, 63), each, TightestNeed(*candidate)));
      }
      return {count,
              fmt::format("{} must run at once ({}), and the {} that they may use would not hold them all if empty",
                          pods, Join(roles, " + "), Count(misfit.room, "node")),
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
