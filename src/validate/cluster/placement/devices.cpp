#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "job/plan/node_selection.h"
#include "kube/device_index.h"
#include "validate/cluster/placement/candidate.h"
#include "validate/cluster/placement/device_survey.h"
#include "validate/cluster/placement/pod_terms.h"

namespace jobgate::fit {
namespace {

using ShortOf = DeviceShortage::Reason;

// Holds a demand for devices, and where the pod makes each of its claims.
struct PodDemand {
  DeviceDemand demand;
  std::vector<Field> fields;
  std::vector<bool> is_named;  // The field names a claim, and not a template.
  std::string_view resource;   // This is set if it asks by a resource, and by no claim.
};

bool HasSelectors(const DeviceRequest& request) {
  return request.field["selectors"].size() > 0 || request.field["capacity"];
}

// Returns the likes of "8 devices of gpu.nvidia.com".
std::string WordsFor(const DeviceDemand::Alternative& wanted) {
  const DeviceRequest& request = wanted.request;
  const bool is_one = !request.all && wanted.count == 1;
  return fmt::format("{} of {}{}", request.all ? "all devices" : Count(wanted.count, "device"),
                     Printable(Shorten(request.device_class, 100)),
                     HasSelectors(request) ? is_one ? " that matches its selectors" : " that match its selectors" : "");
}

std::string WordsFor(const DeviceDemand& demand, bool with_shared) {
  std::vector<std::string> parts;
  for (const DeviceDemand::Claim& claim : demand.claims) {
    for (size_t i = 0; i < claim.requests.size() && (with_shared || !claim.shared); ++i) {
      const std::vector<size_t>& request = claim.requests[i];
      parts.push_back(WordsFor(demand.alternatives[request.front()]) +
                      (request.size() > 1 ? " (or an alternative)" : ""));
    }
  }
  return parts.size() <= 2 ? Join(parts, " and ") : SomeOf(std::move(parts));
}

// Words why none of the nodes that a pod may use can serve it.
class ShortageWording {
 public:
  ShortageWording(const Candidate& candidate, const PodDemand& asked, const DeviceSurvey& survey, const NodeSet& usable)
      : asked_(asked), survey_(survey), subject_(candidate.pod.Subject()) {
    bool others_have_any = false;
    for (const DeviceSurvey::Group& group : survey.groups) {
      if (group.nodes.CountCommon(usable, 1) > 0) {
        if (nearest_ == nullptr || group.outcome.shortage > nearest_->shortage) nearest_ = &group.outcome;
        if (error_.empty()) error_ = group.outcome.error;
      }
      const bool has_any = group.outcome.shortage.reason != ShortOf::kNoneOfClass;
      others_have_any = others_have_any || (has_any && !(group.nodes - usable).empty());
    }
    node_ = others_have_any ? "node that it may use" : "node";
  }

  Obstacle Describe() const {
    const DeviceShortage& shortage = nearest_->shortage;
    const Field& field = asked_.fields[shortage.claim];
    const std::string all = WordsFor(asked_.demand, true);
    switch (shortage.reason) {
      case ShortOf::kConstraint: {
        const bool distinct = asked_.demand.constraints[shortage.alternative].distinct;
        return {
            field,
            fmt::format("{} claims {} with {} {}, and the most on one {} is {}", subject_, all,
                        distinct ? "each a different" : "the same", Printable(Shorten(shortage.detail, 100)), node_,
                        shortage.has),
            fmt::format("claim fewer devices, or remove the {}", distinct ? "distinctAttribute" : "matchAttribute")};
      }
      case ShortOf::kAboveLimit:
        return {field,
                fmt::format("{} takes {} devices through one claim, and a claim holds at most {}", subject_,
                            shortage.has, kMostDevicesInClaim),
                "claim fewer devices, or use several claims"};
      case ShortOf::kTogether:
        return {field,
                fmt::format("{} claims {}, and no {} can serve them together: the most that one has for them is {}",
                            subject_, all, node_, shortage.has),
                "claim fewer devices in each pod"};
      default:
        return DescribeRequest(shortage, field);
    }
  }

 private:
  Obstacle DescribeRequest(const DeviceShortage& shortage, const Field& field) const {
    const DeviceDemand& demand = asked_.demand;
    const DeviceDemand::Alternative& wanted = demand.alternatives[shortage.alternative];
    const auto is_among_others = [&](const std::vector<size_t>& choices) {
      return choices.size() > 1 && std::ranges::count(choices, shortage.alternative) > 0;
    };
    const std::string claims =
        fmt::format("{} {} {}{}", subject_, asked_.resource.empty() ? "claims" : "needs", WordsFor(wanted),
                    std::ranges::any_of(demand.claims[shortage.claim].requests, is_among_others)
                        ? " (the nearest of its alternatives)"
                        : "");
    const std::string node = shortage.request > 0 ? node_ + " with its other devices" : node_;
    const std::string fewer = fmt::format("claim {} or fewer in each pod", Count(shortage.has, "device"));
    if (shortage.reason == ShortOf::kTainted) {
      return {field,
              fmt::format("{}, and the most on one {} without the taint {} is {}", claims, node,
                          Printable(Shorten(shortage.detail, 150)), shortage.has),
              "add a toleration to the claim's request, if those devices are meant for this job", true, false};
    }
    if (shortage.reason == ShortOf::kHeld) {
      return {field, fmt::format("{}, and other claims leave at most {} free on one {}", claims, shortage.has, node),
              "wait until other jobs end", false, false};
    }
    if (!error_.empty() && shortage.has == 0) {
      return {field, fmt::format("{}, and a selector fails: {}", claims, Printable(Shorten(error_, 200))),
              "name an attribute that `kubectl get resourceslices -o yaml` shows"};
    }
    if (shortage.has > 0)
      return {field, fmt::format("{}, and the most on one {} is {}", claims, node, shortage.has), fewer};
    if (IsPublished(demand.alternatives[shortage.alternative].device_class)) {
      return {field, fmt::format("{}, and no {} has any", claims, node),
              shortage.reason == ShortOf::kTooFew ? "change the selectors to match `kubectl get resourceslices -o yaml`"
                                                  : "let it use nodes that have them, or claim other devices"};
    }
    // That proves nothing, since their driver may be down.
    return {field,
            fmt::format("{}, and no node publishes any in a ResourceSlice", claims),
            "check that their driver runs, or claim other devices",
            false,
            false,
            true};
  }

  bool IsPublished(size_t device_class) const {
    return std::ranges::any_of(survey_.groups, [device_class](const DeviceSurvey::Group& group) {
      return group.outcome.has_class[device_class];
    });
  }

  const PodDemand& asked_;
  const DeviceSurvey& survey_;
  std::string subject_;
  std::string node_;
  std::string error_;
  const DeviceOutcome* nearest_ = nullptr;
};

// Returns the fewest devices of one class that each pod takes for itself.
int64_t LeastOfClass(const DeviceDemand& demand, const DeviceSurvey& survey, size_t device_class) {
  const auto taken = [&](size_t index) {
    const DeviceDemand::Alternative& each = demand.alternatives[index];
    const bool counts = each.device_class == device_class && !each.request.admin_access && !survey.assumed[index];
    return counts ? each.count : 0;
  };
  int64_t devices = 0;
  for (const DeviceDemand::Claim& claim : demand.claims) {
    for (size_t i = 0; i < claim.requests.size() && !claim.shared; ++i)
      devices = SaturatingAdd(devices, taken(std::ranges::min(claim.requests[i], {}, taken)));
  }
  return devices;
}

class DeviceFilter {
 public:
  explicit DeviceFilter(Candidate& candidate) : candidate_(candidate), cluster_(candidate.at.cluster.context()) {}

  void ApplyClaims() {
    const Role& role = *candidate_.pod.role;
    const std::vector<PodClaim> claims = ReadPodClaims(role.spec, candidate_.at.job.namespace_name, cluster_,
                                                       candidate_.pod.is_made ? role.pod["status"] : Field());
    const std::shared_ptr<const DeviceClasses> classes = DeviceClasses::Of(cluster_);
    PodDemand asked;
    std::set<std::string_view> shared;
    for (const PodClaim& claim : claims) {
      // cluster/device-claim speaks of what is missing.
      if (claim.requests.empty() || (claim.shared && !shared.insert(claim.reference.text()).second)) continue;
      // In an empty cluster no pod would hold on to the claim.
      if (claim.object["status"]["allocation"] && candidate_.view.has_own_pods()) {
        if (claim.shared) KeepToAllocation(claim);
        continue;
      }
      const bool has_sharers = claim.shared && HasSharers(claim.reference);
      if (!asked.demand.Add(has_sharers, claim.requests, DevicesOf(claim.object), *classes)) return;
      asked.fields.push_back(claim.reference);
      asked.is_named.push_back(claim.shared);
    }
    const std::shared_ptr<const DeviceSurvey> survey = asked.fields.empty() ? nullptr : Apply(asked);
    for (size_t i = 0; survey && i < asked.fields.size(); ++i) {
      if (asked.demand.claims[i].shared) TieToOneNode(asked.demand.claims[i], asked.fields[i], *survey);
      if (!survey->remote.empty()) ApplyRemote(asked, i, *survey);
    }
  }

  void ApplyResource(std::string_view resource, int64_t count) {
    const std::shared_ptr<const DeviceClasses> classes = DeviceClasses::Of(cluster_);
    const DeviceClasses::Class* serving = classes->Serving(resource);
    if (serving == nullptr) return;
    PodDemand asked{.fields = {candidate_.pod.FieldOf(resource)}, .resource = resource};
    asked.demand.Add(false, {{.alternatives = {{.device_class = serving->name, .count = count}}}}, {}, *classes);
    if (!Apply(asked) || candidate_.misfit) return;
    // The nodes that offer the resource themselves are in no group of the survey.
    Stock& stock = candidate_.stocks.back();
    for (const auto& [key, group] : candidate_.view.nodes.groups()) {
      if (group.shape->allocatable[resource] > Quantity() || group.shape->devices[resource] > Quantity())
        stock.nodes_by_amount[candidate_.view.Room(*group.shape, resource).units()] |= group.nodes;
    }
    if (candidate_.CountNodes(1) > 0) return;
    candidate_.Reject(Obstacle{
        asked.fields[0],
        fmt::format("{} needs {}, and no node that it may use has so many", candidate_.pod.Subject(), stock.words),
        "ask for fewer in each pod"});
  }

 private:
  void KeepToAllocation(const PodClaim& claim) {
    const Field terms = claim.object["status"]["allocation"]["nodeSelector"]["nodeSelectorTerms"];
    if (!terms || candidate_.Keep(SelectNodes(candidate_.view.nodes, terms))) return;
    candidate_.Reject(Obstacle{claim.reference,
                               fmt::format("the ResourceClaim {} is allocated on a node that {} may not use",
                                           Show(claim.reference), candidate_.pod.Subject()),
                               "end the pods that use the claim, or give each pod its own with a template", true,
                               false});
  }

  // A claim that only one pod names is as good as its own, and competes with those of other roles.
  bool HasSharers(const Field& name) const {
    if (candidate_.pod.is_made || candidate_.pod.role->replicas > 1) return true;
    return std::ranges::any_of(candidate_.at.pods, [&](const Pod& pod) {
      const Field entries = pod.role->spec["resourceClaims"];
      SpendOnSearch(entries.size());
      return &pod != &candidate_.pod && entries.find("resourceClaimName", name.text()).exists();
    });
  }

  // Returns how many pods that name the template must run at once.
  int64_t CountPodsNaming(const Field& name) const {
    std::vector<size_t> roles;
    for (const Pod& pod : candidate_.at.pods) {
      const Field entries = pod.role->spec["resourceClaims"];
      SpendOnSearch(entries.size());
      if (entries.find("resourceClaimTemplateName", name.text())) roles.push_back(pod.index);
    }
    int64_t most = 1;
    for (const Stage& stage : candidate_.at.plan.stages) {
      int64_t pods = 0;
      for (const size_t role : roles) pods = SaturatingAdd(pods, stage.counts[role]);
      if (stage.counts[candidate_.pod.index] > 0) most = std::max(most, pods);
    }
    return most;
  }

  // Devices on a network are one supply for all the nodes that reach them. A pool's new nodes may bring more.
  void ApplyRemote(const PodDemand& asked, size_t place, const DeviceSurvey& survey) {
    const DeviceDemand::Claim& claim = asked.demand.claims[place];
    const Field& name = asked.fields[place];
    if (!candidate_.view.nodes.to_come().empty()) return;
    const int64_t claims = asked.is_named[place] || candidate_.view.has_own_pods() ? 1 : CountPodsNaming(name);
    for (const std::vector<size_t>& choices : claim.requests) {
      const auto found = survey.remote.find(choices.front());
      if (candidate_.misfit || choices.size() > 1 || found == survey.remote.end()) continue;
      const DeviceDemand::Alternative& wanted = asked.demand.alternatives[choices.front()];
      const DeviceSurvey::Remote& remote = found->second;
      const int64_t needed = SaturatingMultiply(wanted.count, wanted.request.admin_access ? 1 : claims);
      if (needed > remote.devices && remote.devices != kAnyNumberOfPods) {
        candidate_.Reject(
            Obstacle{name,
                     fmt::format("{} claims {}{}, and the cluster has {}", candidate_.pod.Subject(), WordsFor(wanted),
                                 needed > wanted.count ? fmt::format(", {} such pods must run at once", claims) : "",
                                 remote.devices),
                     "claim fewer devices, or run fewer pods"});
      } else if (candidate_.UsableNodes().CountCommon(remote.reach, 1) == 0 || !candidate_.Keep(remote.reach)) {
        candidate_.Reject(Obstacle{name,
                                   fmt::format("{} claims {}, and no node that it may use reaches any",
                                               candidate_.pod.Subject(), WordsFor(wanted)),
                                   "let it use the nodes that their ResourceSlice selects"});
      }
    }
  }

  void TieToOneNode(const DeviceDemand::Claim& claim, const Field& name, const DeviceSurvey& survey) {
    const auto is_local = [&](const std::vector<size_t>& request) {
      return std::ranges::none_of(request, [&](size_t alternative) { return survey.assumed[alternative]; });
    };
    // With no device in sight, those that will come may be on a network.
    const auto serves = [](const DeviceSurvey::Group& group) { return group.outcome.pods > 0; };
    if (std::ranges::none_of(claim.requests, is_local) || std::ranges::none_of(survey.groups, serves)) return;
    candidate_.ties.push_back({.key = fmt::format("ResourceClaim {}", name.text()),
                               .field = name,
                               .reason = "the shared ResourceClaim " + Show(name)});
  }

  // A pool's nodes to come have no slices yet, and may get any.
  NodeSet Present(const NodeSet& nodes) const {
    return candidate_.view.nodes.to_come().empty() ? nodes : nodes - candidate_.view.nodes.to_come();
  }

  std::shared_ptr<const DeviceSurvey> Survey(const DeviceDemand& demand, std::string_view resource) const {
    const ClusterView& view = candidate_.view;
    return DeviceSurvey::Of(demand, cluster_,
                            {.at_its_best = view.at_its_best,
                             .ignores_taints = view.ignores_taints,
                             .with_claims = view.is_busy(),
                             .resource = resource});
  }

  std::shared_ptr<const DeviceSurvey> Apply(const PodDemand& asked) {
    if (candidate_.misfit) return nullptr;
    std::shared_ptr<const DeviceSurvey> survey = Survey(asked.demand, asked.resource);
    // If no node takes the pod in any case, another filter has the plainer reason.
    if (!survey || candidate_.CountNodes(1) == 0) return nullptr;
    NodeSet lacking;
    for (const DeviceSurvey::Group& group : survey->groups) {
      if (group.outcome.pods == 0) lacking |= Present(group.nodes);
      if (group.outcome.aborts && RejectForError(asked, *survey, group)) return nullptr;
    }
    const NodeSet before = std::exchange(candidate_.selected, candidate_.selected - lacking);
    if (candidate_.CountNodes(1) == 0) {
      candidate_.selected = before;
      candidate_.Reject(ShortageWording(candidate_, asked, *survey, candidate_.UsableNodes()).Describe());
      return nullptr;
    }
    AddStocks(asked, *survey);
    return survey;
  }

  // One such node fails the whole attempt, though the scheduler may find another first.
  bool RejectForError(const PodDemand& asked, const DeviceSurvey& survey, const DeviceSurvey::Group& group) {
    const NodeSet usable = candidate_.UsableNodes();
    const auto serves = [&](const DeviceSurvey::Group& other) {
      return other.outcome.pods > 0 && other.nodes.CountCommon(usable, 1) > 0;
    };
    if (Present(group.nodes).CountCommon(usable, 1) == 0 || std::ranges::none_of(survey.groups, serves)) return false;
    candidate_.Reject(Obstacle{asked.fields[0],
                               fmt::format("the scheduler gives up on {} at a device for which a selector fails: {}",
                                           candidate_.pod.Subject(), Printable(Shorten(group.outcome.error, 200))),
                               "test for the attribute with has() first", false});
    return true;
  }

  bool HasRoleWithOtherClaims() const {
    const Field own = candidate_.pod.role->spec["resourceClaims"];
    return std::ranges::any_of(candidate_.at.pods, [&](const Pod& pod) {
      const Field theirs = pod.role->spec["resourceClaims"];
      return &pod != &candidate_.pod && theirs.size() > 0 && (pod.is_made || !(theirs == own));
    });
  }

  // Requests with the same selectors compete for the devices that pass them.
  void AddStocksOfSelectors(const DeviceDemand& demand, const DeviceSurvey& survey) {
    std::set<std::string> added;
    for (const DeviceDemand::Claim& claim : demand.claims) {
      for (const std::vector<size_t>& choices : claim.requests) {
        const size_t index = choices.front();
        const DeviceDemand::Alternative& wanted = demand.alternatives[index];
        const DeviceRequest& request = wanted.request;
        const Field selectors = request.field["selectors"];
        if (claim.shared || choices.size() > 1 || selectors.size() == 0 || request.field["capacity"]) continue;
        if (request.admin_access || survey.assumed[index] || added.size() == kMostTerms) continue;
        Stock devices{.key = fmt::format("selectors {} {:x}", request.device_class, HashText(selectors.Dump())),
                      .need = wanted.count,
                      .words = WordsFor(wanted)};
        if (!added.insert(devices.key).second) continue;
        for (const DeviceSurvey::Group& group : survey.groups) {
          if (!group.outcome.free_of_alternative.empty())
            devices.nodes_by_amount[group.outcome.free_of_alternative[index]] |= Present(group.nodes);
        }
        candidate_.stocks.push_back(std::move(devices));
      }
    }
  }

  // Returns the classes that the job's roles claim, by their driver.
  std::map<std::string_view, std::map<std::string_view, const DeviceClasses::Class*>> ClassesOfJob(
      const DeviceClasses& known) const {
    std::map<std::string_view, std::map<std::string_view, const DeviceClasses::Class*>> classes;
    for (const Pod& pod : candidate_.at.pods) {
      for (const PodClaim& claim : ReadPodClaims(pod.role->spec, candidate_.at.job.namespace_name, cluster_, Field())) {
        for (const ClaimRequest& request : claim.requests) {
          for (const DeviceRequest& wanted : request.alternatives) {
            if (const auto* found = known.Find(wanted.device_class)) classes[found->driver][found->name] = found;
          }
        }
      }
    }
    return classes;
  }

  // Two classes of one driver may have devices in common, so together they have only those that pass either.
  void AddStocksOfDrivers(const DeviceDemand& demand, const DeviceSurvey& survey) {
    if (candidate_.at.pods.size() > kMostComparedRoles) return;
    const std::shared_ptr<const DeviceClasses> known = DeviceClasses::Of(cluster_);
    for (const auto& [driver, classes] : ClassesOfJob(*known)) {
      if (classes.size() < 2 || classes.size() > kMostTerms) continue;
      Stock devices{.key = fmt::format("driver {}", driver), .need = 0};
      for (size_t i = 0; i < demand.classes.size(); ++i) {
        if (classes.contains(demand.classes[i]->name))
          devices.need = SaturatingAdd(devices.need, LeastOfClass(demand, survey, i));
      }
      if (devices.need == 0) continue;
      std::vector<std::string> tests;
      for (const auto& [name, each] : classes)
        tests.push_back(each->selectors.empty() ? "true" : fmt::format("({}\n)", Join(each->selectors, "\n) && (")));
      const DeviceClasses::Class either{.selectors = {Join(tests, " || ")}};
      DeviceDemand widened = demand;
      widened.classes.push_back(&either);
      widened.text += "\nbeside " + either.selectors.front();
      const std::shared_ptr<const DeviceSurvey> all = Survey(widened, {});
      if (!all) continue;
      devices.words = fmt::format("{} that other roles claim too", Count(devices.need, "device"));
      for (const DeviceSurvey::Group& group : all->groups) {
        if (!group.outcome.free_of_class.empty())
          devices.nodes_by_amount[group.outcome.free_of_class.back()] |= Present(group.nodes);
      }
      candidate_.stocks.push_back(std::move(devices));
    }
  }

  void AddStocks(const PodDemand& asked, const DeviceSurvey& survey) {
    const DeviceDemand& demand = asked.demand;
    if (asked.resource.empty()) {
      Stock pods{.key = fmt::format("claims {:x}", HashText(demand.text)), .words = WordsFor(demand, false)};
      for (const DeviceSurvey::Group& group : survey.groups) {
        if (group.outcome.pods != kAnyNumberOfPods) pods.nodes_by_amount[group.outcome.pods] |= Present(group.nodes);
      }
      if (!pods.words.empty()) candidate_.stocks.push_back(std::move(pods));
      if (!HasRoleWithOtherClaims()) return;
      AddStocksOfSelectors(demand, survey);
      AddStocksOfDrivers(demand, survey);
    }
    // Through these, roles with different claims compete for the same devices.
    for (size_t i = 0; i < demand.classes.size(); ++i) {
      const std::string& name = demand.classes[i]->name;
      Stock devices{.key = fmt::format("class {} {}", name, asked.resource), .need = LeastOfClass(demand, survey, i)};
      if (!asked.resource.empty()) devices.need = demand.alternatives[0].count;
      if (devices.need == 0) continue;
      devices.words = fmt::format("{} of {}", Count(devices.need, "device"), Printable(Shorten(name, 100)));
      for (const DeviceSurvey::Group& group : survey.groups) {
        if (!group.outcome.free_of_class.empty() && (asked.resource.empty() || !survey.assumed[0]))
          devices.nodes_by_amount[group.outcome.free_of_class[i]] |= Present(group.nodes);
      }
      candidate_.stocks.push_back(std::move(devices));
    }
  }

  Candidate& candidate_;
  const Context& cluster_;
};

}  // namespace

bool IsServedByDevices(const Candidate& candidate, std::string_view resource) {
  if (resource.starts_with(kClassResourcePrefix)) return true;
  if (!IsExtended(resource)) return false;
  const Context& cluster = candidate.at.cluster.context();
  const std::shared_ptr<const DeviceClasses> classes = DeviceClasses::Of(cluster);
  const DeviceClasses::Class* serving = classes->Serving(resource);
  if (serving == nullptr) return false;
  // A driver's chart makes the class even where a device plugin still offers every device.
  const std::shared_ptr<const DeviceIndex> devices = DeviceIndex::Of(cluster);
  const auto offers = [resource](const auto& entry) { return entry.second.shape->allocatable[resource] > Quantity(); };
  return !devices->complete() || devices->MostOnOneNode(serving->driver) > 0 ||
         std::ranges::none_of(candidate.view.nodes.groups(), offers);
}

void FilterByDevices(Candidate& candidate) {
  if (candidate.misfit) return;
  DeviceFilter filter(candidate);
  for (const auto& [resource, amount] : candidate.pod.requests) {
    // FilterByNodeResources has taken all others.
    if (amount > Quantity() && !candidate.size.Find(resource)) filter.ApplyResource(resource, amount.units());
  }
  if (candidate.pod.role->spec["resourceClaims"].size() > 0) filter.ApplyClaims();
}

}  // namespace jobgate::fit
