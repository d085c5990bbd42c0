#include "validate/cluster/placement/device_demand.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "base/text.h"

namespace jobgate::fit {
namespace {

using ShortageReason = DeviceShortage::Reason;

constexpr size_t kMostAlternatives = 64;
constexpr size_t kMostPlans = 256;
constexpr size_t kMostDemandBytes = size_t{64} << 10;

bool ConstraintCovers(const Field& constraint, std::string_view request, std::string_view alternative) {
  for (const Field name : constraint["requests"].items()) {
    if (!name.text().starts_with(request)) continue;
    const std::string_view rest = name.text().substr(request.size());
    if (rest.empty() || (rest.front() == '/' && rest.substr(1) == alternative)) return true;
  }
  return constraint["requests"].size() == 0;
}

// A driver or an operator sets such a taint while a device is out of order, and takes it off again.
bool IsPassingDeviceTaint(const Taint& taint) {
  const std::string key = Lower(taint.key);
  return key.starts_with("gpu.nvidia.com/") ||
         std::ranges::any_of(std::array{"health", "maint", "drain", "unavailable", "not-ready"},
                             [&key](const char* word) { return key.find(word) != std::string::npos; });
}

int64_t SizeOf(const DeviceMask& mask) { return static_cast<int64_t>(mask.count()); }

class NodeAllocator {
 public:
  NodeAllocator(const DeviceDemand& demand, const NodeDevices& node, const DeviceState& state,
                const std::vector<bool>& assumed)
      : demand_(demand), node_(node), state_(state), assumed_(assumed) {
    for (size_t i = 0; i < demand.alternatives.size(); ++i) supplies_.push_back(SupplyOf(i));
  }

  DeviceOutcome Run(int64_t& cost) {
    DeviceOutcome outcome{.error = node_.error, .aborts = node_.aborts};
    for (size_t i = 0; i < demand_.classes.size() && node_.shareable.none(); ++i)
      outcome.free_of_class.push_back(SizeOf(node_.of_class[i] & ~state_.held));
    for (size_t i = 0; i < demand_.alternatives.size() && node_.shareable.none(); ++i)
      outcome.free_of_alternative.push_back(SizeOf(node_.of_alternative[i] & ~state_.held));
    for (const DeviceMask& devices : node_.of_class) outcome.has_class.push_back(devices.any());
    outcome.shortage = FindShortRequest();
    if (outcome.shortage.reason == ShortageReason::kNone) outcome.pods = CountPods(outcome.shortage, cost);
    if (outcome.shortage.reason != ShortageReason::kNone) outcome.pods = 0;
    return outcome;
  }

 private:
  // Says what one alternative can get, if it is alone.
  struct Supply {
    DeviceMask usable;
    int64_t count = 0;
    bool takes = true;  // Its devices are then lost to other requests.
    DeviceShortage shortage;
  };
  // Holds one alternative of each request of a claim, with the devices that its constraints leave it.
  using Draft = std::vector<std::pair<size_t, DeviceMask>>;

  DeviceMask Tainted(const DeviceRequest& request, const DeviceMask& among, std::string& example) const {
    Tolerations tolerations;
    tolerations.Add(request.field["tolerations"]);
    DeviceMask tainted;
    const auto consider = [&](const Taint& taint, const DeviceMask& on) {
      if ((on & among).none() || !taint.blocks() || tolerations.Tolerate(taint)) return;
      if (state_.ignores_taints || (state_.at_its_best && IsPassingDeviceTaint(taint))) return;
      tainted |= on & among;
      example = taint.str();
    };
    for (size_t i = 0; i < node_.devices.size(); ++i) {
      for (const Taint& taint : node_.devices[i].taints) consider(taint, DeviceMask().set(i));
    }
    for (const auto& [taint, on] : state_.taints) consider(taint, on);
    return tainted;
  }

  Supply SupplyOf(size_t index) const {
    const DeviceDemand::Alternative& alternative = demand_.alternatives[index];
    const DeviceRequest& request = alternative.request;
    if (assumed_[index]) return {.takes = false};
    Supply supply{.usable = node_.of_alternative[index]};
    supply.count = request.all ? std::max<int64_t>(SizeOf(supply.usable), 1) : alternative.count;
    supply.takes = !request.admin_access && (supply.usable & node_.shareable).none();
    std::string taint;
    const std::pair<ShortageReason, DeviceMask> losses[] = {
        {node_.of_class[alternative.device_class].none() ? ShortageReason::kNoneOfClass : ShortageReason::kTooFew, {}},
        {ShortageReason::kTainted, Tainted(request, supply.usable, taint)},
        {ShortageReason::kHeld, request.admin_access ? DeviceMask() : state_.held & ~node_.shareable}};
    for (const auto& [reason, lost] : losses) {
      supply.usable &= ~lost;
      if (SizeOf(supply.usable) >= supply.count) continue;
      supply.shortage = {.reason = reason,
                         .has = SizeOf(supply.usable),
                         .alternative = index,
                         .detail = reason == ShortageReason::kTainted ? taint : ""};
      break;
    }
    return supply;
  }

  DeviceShortage FindShortRequest() {
    for (size_t claim = 0; claim < demand_.claims.size(); ++claim) {
      for (const std::vector<size_t>& request : demand_.claims[claim].requests) {
        const auto is_met = [this](size_t index) { return supplies_[index].shortage.reason == ShortageReason::kNone; };
        if (std::ranges::any_of(request, is_met)) {
          ++requests_met_;
          continue;
        }
        const auto nearness = [this](size_t index) {
          const Supply& supply = supplies_[index];
          return std::pair(supply.shortage.reason, supply.shortage.has - supply.count);
        };
        DeviceShortage shortage = supplies_[std::ranges::max(request, {}, nearness)].shortage;
        shortage.request = requests_met_;
        shortage.claim = claim;
        return shortage;
      }
    }
    return {};
  }

  bool IsUnder(size_t alternative, size_t constraint) const {
    return !assumed_[alternative] && std::ranges::count(demand_.alternatives[alternative].constraints, constraint) > 0;
  }

  // Returns a draft for each value that the constrained devices can share, and notes the most that do in `most`.
  std::vector<Draft> Constrain(const Draft& draft, size_t constraint, int64_t& most) const {
    DeviceMask concerned;
    int64_t needed = 0;
    for (const auto& [alternative, among] : draft) {
      if (!IsUnder(alternative, constraint)) continue;
      concerned |= among;
      needed += supplies_[alternative].count;
    }
    if (needed == 0) return {draft};
    std::map<std::string_view, DeviceMask> by_value;
    for (size_t i = 0; i < node_.devices.size(); ++i) {
      const std::string& value = node_.devices[i].values[constraint];
      if (concerned[i] && !value.empty()) by_value[value].set(i);
    }
    if (demand_.constraints[constraint].distinct) {
      most = std::max(most, std::ssize(by_value));
      return std::ssize(by_value) >= needed ? std::vector<Draft>{draft} : std::vector<Draft>();
    }
    std::vector<Draft> drafts;
    for (const auto& [value, alike] : by_value) {
      most = std::max(most, SizeOf(alike));
      Draft narrowed = draft;
      bool has_enough = true;
      for (auto& [alternative, among] : narrowed) {
        if (IsUnder(alternative, constraint)) among &= alike;
        has_enough = has_enough && SizeOf(among) >= supplies_[alternative].count;
      }
      if (has_enough) drafts.push_back(std::move(narrowed));
    }
    return drafts;
  }

  // Returns nothing if there are too many to try.
  std::optional<std::vector<Draft>> DraftsOf(const DeviceDemand::Claim& claim) const {
    std::vector<Draft> drafts(1);
    for (const std::vector<size_t>& request : claim.requests) {
      for (const Draft& start : std::exchange(drafts, {})) {
        for (const size_t index : request) {
          if (supplies_[index].shortage.reason != ShortageReason::kNone) continue;
          drafts.emplace_back(start).emplace_back(index, supplies_[index].usable);
        }
      }
      if (drafts.size() > kMostPlans) return std::nullopt;
    }
    return drafts;
  }

  std::optional<std::vector<DevicePlan>> PlansOf(size_t index, DeviceShortage& shortage) const {
    const DeviceDemand::Claim& claim = demand_.claims[index];
    std::optional<std::vector<Draft>> drafts = DraftsOf(claim);
    if (!drafts) return std::nullopt;
    const auto devices_of = [this](const Draft& draft) {
      int64_t devices = 0;
      for (const auto& [alternative, among] : draft) devices += supplies_[alternative].count;
      return devices;
    };
    const int64_t least = devices_of(std::ranges::min(*drafts, {}, devices_of));
    if (least > kMostDevicesInClaim) shortage = {requests_met_, ShortageReason::kAboveLimit, least, 0, "", index};
    std::erase_if(*drafts, [&](const Draft& draft) { return devices_of(draft) > kMostDevicesInClaim; });
    for (size_t i = 0; i < claim.constraints.size() && !drafts->empty(); ++i) {
      int64_t most = 0;
      for (const Draft& draft : std::exchange(*drafts, {})) {
        std::ranges::move(Constrain(draft, claim.constraints[i], most), std::back_inserter(*drafts));
        if (drafts->size() > kMostPlans) return std::nullopt;
      }
      if (!drafts->empty()) continue;
      const DeviceDemand::Constraint& broken = demand_.constraints[claim.constraints[i]];
      shortage = {requests_met_,        ShortageReason::kConstraint,   most,
                  claim.constraints[i], std::string(broken.attribute), index};
    }
    std::vector<DevicePlan> plans;
    for (const Draft& draft : *drafts) {
      DevicePlan& plan = plans.emplace_back();
      for (const auto& [alternative, among] : draft) {
        if (supplies_[alternative].takes) plan.push_back({among, supplies_[alternative].count});
      }
    }
    return plans;
  }

  int64_t CountPods(DeviceShortage& shortage, int64_t& cost) const {
    std::vector<DevicePlan> once(1);
    std::vector<DevicePlan> each(1);
    for (size_t i = 0; i < demand_.claims.size(); ++i) {
      const std::optional<std::vector<DevicePlan>> plans = PlansOf(i, shortage);
      if (shortage.reason != ShortageReason::kNone) return 0;
      std::vector<DevicePlan>& all = demand_.claims[i].shared ? once : each;
      cost += static_cast<int64_t>((plans ? plans->size() : kMostPlans) * (1 + node_.devices.size()));
      // Leaving a claim out can only make more pods fit.
      if (!plans || all.size() * plans->size() > kMostPlans) continue;
      for (const DevicePlan& start : std::exchange(all, {})) {
        for (const DevicePlan& plan : *plans) std::ranges::copy(plan, std::back_inserter(all.emplace_back(start)));
      }
    }
    const int64_t pods = CountServedPods(once, each, cost);
    DeviceMask usable;
    for (const Supply& supply : supplies_) usable |= supply.usable;
    if (pods == 0) shortage = {requests_met_, ShortageReason::kTogether, SizeOf(usable)};
    return pods;
  }

  const DeviceDemand& demand_;
  const NodeDevices& node_;
  const DeviceState& state_;
  const std::vector<bool>& assumed_;
  std::vector<Supply> supplies_;
  size_t requests_met_ = 0;
};

}  // namespace

bool DeviceDemand::Add(bool shared, const std::vector<ClaimRequest>& requests, const Field& devices,
                       const DeviceClasses& known) {
  Claim& claim = claims.emplace_back(Claim{shared});
  std::vector<Field> written;
  for (const Field constraint : devices["constraints"].items()) {
    const bool distinct = !constraint["matchAttribute"];
    const std::string_view attribute = constraint[distinct ? "distinctAttribute" : "matchAttribute"].text();
    if (attribute.empty() || constraints.size() == kMostAlternatives) continue;
    written.push_back(constraint);
    claim.constraints.push_back(constraints.size());
    constraints.push_back({attribute, distinct});
  }
  text += shared ? "\nshared " : "\nown ";
  if (devices) text += devices.Dump();
  // A pod can name one large template many times.
  if (text.size() > kMostDemandBytes) return false;
  for (const ClaimRequest& request : requests) {
    std::vector<size_t>& choices = claim.requests.emplace_back();
    for (const DeviceRequest& each : request.alternatives) {
      const DeviceClasses::Class* device_class = known.Find(each.device_class);
      if (device_class == nullptr || !each.count || alternatives.size() == kMostAlternatives) return false;
      const int64_t count = *each.count;
      const auto place = static_cast<size_t>(std::ranges::find(classes, device_class) - classes.begin());
      text += fmt::format(" {} of {}", count, each.device_class);
      if (place == classes.size()) {
        classes.push_back(device_class);
        for (const std::string& selector : device_class->selectors)
          text += fmt::format(" {}:{}", selector.size(), selector);
      }
      choices.push_back(alternatives.size());
      Alternative& alternative = alternatives.emplace_back(Alternative{each, count, place});
      for (size_t i = 0; i < written.size(); ++i) {
        if (ConstraintCovers(written[i], request.name, each.name))
          alternative.constraints.push_back(claim.constraints[i]);
      }
    }
  }
  return true;
}

DeviceOutcome Allocate(const DeviceDemand& demand, const NodeDevices& node, const DeviceState& state,
                       const std::vector<bool>& assumed, int64_t& cost) {
  return NodeAllocator(demand, node, state, assumed).Run(cost);
}

}  // namespace jobgate::fit
