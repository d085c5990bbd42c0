#include "validate/cluster/placement/device_survey.h"

#include <algorithm>
#include <list>
#include <map>

#include "base/budget.h"
#include "base/text.h"
#include "job/plan/node_selection.h"
#include "kube/device_index.h"
#include "validate/cluster/placement/device_selector.h"
#include "validate/cluster/placement/held_devices.h"

namespace jobgate::fit {
namespace {

using SelectorAnswer = DeviceSelector::Result::Answer;

struct DeviceTaintRule {
  bool Covers(const SliceOutline& slice, std::string_view name) const {
    return (driver.empty() || driver == slice.driver) && (pool.empty() || pool == slice.pool) &&
           (device.empty() || device == name);
  }

  std::string driver;
  std::string pool;
  std::string device;
  Taint taint;
};

struct DeviceTaintRules : Digest {
  static std::shared_ptr<const Digest> Make(const Listing& listing, const Digest* /*previous*/) {
    auto made = std::make_shared<DeviceTaintRules>();
    for (const auto& stored : listing.objects) {
      const Tree tree(stored->Read());
      const Field selector = tree.root()["spec"]["deviceSelector"];
      // A rule with no selector taints nothing. Early releases could select in ways that are not read here.
      if (!selector || selector["deviceClassName"] || selector["selectors"]) continue;
      made->rules.push_back({std::string(selector["driver"].text()), std::string(selector["pool"].text()),
                             std::string(selector["device"].text()), Taint::Read(tree.root()["spec"]["taint"])});
    }
    return made;
  }

  std::vector<DeviceTaintRule> rules;
};

// Runs a demand's selectors on a node's devices.
class DeviceReader {
 public:
  explicit DeviceReader(const DeviceDemand& demand) : demand_(demand) {
    const auto compile = [this](const std::vector<std::string>& sources) {
      constexpr int64_t kCostOfByte = 4;
      std::vector<DeviceSelector> selectors;
      for (const std::string& source : sources) {
        cost += kCostOfByte * std::ssize(source);
        selectors.emplace_back(IsSpent() ? "" : source);
      }
      return selectors;
    };
    for (const DeviceClasses::Class* each : demand.classes) of_class_.push_back(compile(each->selectors));
    for (const DeviceDemand::Alternative& each : demand.alternatives)
      of_alternative_.push_back(compile(ReadSelectors(each.request.field)));
  }

  // This is some tens of milliseconds. What is left is then unknown.
  bool IsSpent() const { return cost > 2'000'000; }

  // Nodes with the same key have the same devices, as far as any selector has looked.
  uint64_t KeyOf(const DeviceIndex::Node& node, bool with_names) const {
    uint64_t key = 0;
    const auto mix = [&key](uint64_t hash) { key = (key ^ (key >> 29) ^ hash) * 0x9e3779b97f4a7c15; };
    for (const SliceOutline* slice : node.slices) {
      mix(slice->form);
      if (with_names) mix(slice->names);
      for (const uint64_t column : columns) mix(slice->Column(column));
    }
    return key;
  }

  NodeDevices Read(const DeviceIndex::Node& node) {
    NodeDevices read{.of_class = std::vector<DeviceMask>(of_class_.size()),
                     .of_alternative = std::vector<DeviceMask>(of_alternative_.size()),
                     .unknown = node.partial};
    for (size_t i = 0; i < node.slices.size() && !read.unknown; ++i) {
      const SliceOutline& slice = *node.slices[i];
      cost += std::ssize(slice.stored->text) / 2;
      const Tree tree(slice.stored->Read());
      for (const Field device : tree.root()["spec"]["devices"].items()) {
        read.unknown = read.unknown || IsSpent() || read.devices.size() == kMostNodeDevices;
        if (!read.unknown)
          Add(SliceDevice(slice.driver, device, columns), {i, std::string(device["name"].text())}, read);
      }
    }
    return read;
  }

  ReadColumns columns;
  int64_t cost = 0;

 private:
  // What cannot be evaluated passes. `error` gets that of an attribute which the device lacks.
  bool Passes(const std::vector<DeviceSelector>& selectors, const SliceDevice& device, std::string& error,
              NodeDevices& read) {
    for (const DeviceSelector& selector : selectors) {
      DeviceSelector::Result result = IsSpent() ? DeviceSelector::Result() : selector.Test(device, cost);
      if (result.answer == SelectorAnswer::kAborts) error = std::move(result.error);
      if (result.answer == SelectorAnswer::kAborts || result.answer == SelectorAnswer::kNo) return false;
      // With `All`, one device too many would be a reason not to fit.
      read.unknown = read.unknown || (result.answer == SelectorAnswer::kUnknown && takes_all_);
    }
    return true;
  }

  static bool HasCapacity(const DeviceRequest& request, const SliceDevice& device) {
    for (const auto [name, amount] : request.field["capacity"]["requests"].members()) {
      if (Quantity::Read(device.Find("capacity", name)["value"]) < Quantity::Read(amount)) return false;
    }
    return true;
  }

  void Add(const SliceDevice& device, NodeDevices::Device entry, NodeDevices& read) {
    const size_t bit = read.devices.size();
    std::vector<std::string> class_errors(of_class_.size());
    bool is_wanted = false;
    for (size_t i = 0; i < of_class_.size(); ++i) {
      read.of_class[i][bit] = Passes(of_class_[i], device, class_errors[i], read);
      is_wanted = is_wanted || read.of_class[i][bit];
    }
    for (size_t i = 0; i < of_alternative_.size(); ++i) {
      const DeviceDemand::Alternative& alternative = demand_.alternatives[i];
      std::string error = class_errors[alternative.device_class];
      DeviceMask& passed = read.of_alternative[i];
      passed[bit] = read.of_class[alternative.device_class][bit] && Passes(of_alternative_[i], device, error, read) &&
                    HasCapacity(alternative.request, device);
      if (error.empty() || read.aborts) continue;
      read.error = std::move(error);
      // The scheduler tries the first request on every node, and stops once it has enough.
      read.aborts = i == 0 && (alternative.request.all || std::cmp_less(passed.count(), alternative.count));
    }
    if (!is_wanted) return;
    read.shareable[bit] = device.fields()["allowMultipleAllocations"].is_true();
    for (const Field taint : device.fields()["taints"].items()) entry.taints.push_back(Taint::Read(taint));
    for (const DeviceDemand::Constraint& constraint : demand_.constraints) {
      const Field value = device.Find("attributes", constraint.attribute);
      entry.values.push_back(value ? value.Dump() : "");
      // Lists match if they overlap, which is not worked out here.
      read.unknown = read.unknown || entry.values.back().find(":[") != std::string::npos;
    }
    read.devices.push_back(std::move(entry));
  }

  const DeviceDemand& demand_;
  const bool takes_all_ = std::ranges::any_of(demand_.alternatives, [](const auto& each) { return each.request.all; });
  std::vector<std::vector<DeviceSelector>> of_class_;
  std::vector<std::vector<DeviceSelector>> of_alternative_;
};

class DeviceSurveyor {
 public:
  // `held` may be null.
  DeviceSurveyor(const DeviceDemand& demand, const DeviceSurvey::Options& options, const DeviceTaintRules& rules,
                 const HeldDevices* held, DeviceSurvey& survey)
      : demand_(demand), options_(options), rules_(rules.rules), held_(held), reader_(demand), survey_(survey) {}

  void Run(const DeviceIndex& devices, const NodeIndex& nodes) {
    const NodeDevices elsewhere = reader_.Read(devices.unattached());
    for (const DeviceMask& matching : elsewhere.of_alternative)
      survey_.assumed.push_back(elsewhere.unknown || matching.any());
    NodeSet left = nodes.all();
    bool knows_all = !elsewhere.unknown && options_.resource.empty();
    for (const auto& [key, group] : nodes.groups()) {
      const NodeShape& shape = *group.shape;
      const bool offers = !options_.resource.empty() && (shape.allocatable[options_.resource] > Quantity() ||
                                                         shape.devices[options_.resource] > Quantity());
      if (offers || shape.is_virtual) left = left - group.nodes;
    }
    for (const auto& [name, node] : devices.nodes()) {
      const NodeSet& named = nodes.names().With(name);
      if (named.CountCommon(left, 1) == 0) continue;
      left.Erase(named.first());
      NodeSet* group = GroupOf(node);
      if (group != nullptr) group->Insert(named.first());
      knows_all = knows_all && group != nullptr;
    }
    if (NodeSet* group = GroupOf({})) *group = *group | left;
    std::erase_if(survey_.groups, [](const DeviceSurvey::Group& group) { return group.nodes.empty(); });
    if (knows_all) NoteRemote(elsewhere, devices.unattached(), nodes);
  }

  int64_t cost() const { return reader_.cost; }

 private:
  void NoteRemote(const NodeDevices& read, const DeviceIndex::Node& unattached, const NodeIndex& nodes) {
    std::map<size_t, NodeSet> reach_of_slice;
    for (const NodeDevices::Device& device : read.devices) {
      if (reach_of_slice.contains(device.slice)) continue;
      const Tree tree(unattached.slices[device.slice]->stored->Read());
      const Field terms = tree.root()["spec"]["nodeSelector"]["nodeSelectorTerms"];
      reach_of_slice[device.slice] = terms.size() > 0 ? SelectNodes(nodes, terms) : nodes.all();
    }
    for (size_t i = 0; i < demand_.alternatives.size(); ++i) {
      const DeviceMask& matching = read.of_alternative[i];
      const auto has_own = [&](const DeviceSurvey::Group& group) {
        return group.outcome.has_class[demand_.alternatives[i].device_class];
      };
      if (matching.none() || std::ranges::any_of(survey_.groups, has_own)) continue;
      DeviceSurvey::Remote& remote = survey_.remote[i];
      remote.devices = (matching & read.shareable).any() ? kAnyNumberOfPods : static_cast<int64_t>(matching.count());
      for (size_t device = 0; device < read.devices.size(); ++device) {
        if (matching[device]) remote.reach |= reach_of_slice.at(read.devices[device].slice);
      }
    }
  }

  const NodeDevices* DevicesOf(const DeviceIndex::Node& node) {
    const bool with_names = held_ != nullptr || !rules_.empty();
    if (const auto known = by_key_.find(reader_.KeyOf(node, with_names)); known != by_key_.end()) return known->second;
    if (reader_.IsSpent()) return nullptr;
    const size_t columns = reader_.columns.size();
    const NodeDevices& read = read_.emplace_back(reader_.Read(node));
    if (reader_.columns.size() != columns) by_key_.clear();
    return by_key_[reader_.KeyOf(node, with_names)] = &read;
  }

  // Returns null if nothing can be said of the node.
  NodeSet* GroupOf(const DeviceIndex::Node& node) {
    const NodeDevices* read = node.partial ? nullptr : DevicesOf(node);
    if (read == nullptr || read->unknown) return nullptr;
    DeviceState state{.at_its_best = options_.at_its_best, .ignores_taints = options_.ignores_taints};
    std::vector<size_t> key;
    for (size_t i = 0; held_ != nullptr && i < read->devices.size(); ++i) {
      const SliceOutline& slice = *node.slices[read->devices[i].slice];
      state.held[i] = held_->Holds(slice.driver, slice.pool, read->devices[i].name);
      if (state.held[i]) key.push_back(i);
    }
    for (size_t rule = 0; rule < rules_.size(); ++rule) {
      DeviceMask on;
      for (size_t i = 0; i < read->devices.size(); ++i) {
        on[i] = rules_[rule].Covers(*node.slices[read->devices[i].slice], read->devices[i].name);
        if (on[i]) key.push_back((rule + 1) * kMostNodeDevices + i);
      }
      if (on.any()) state.taints.emplace_back(rules_[rule].taint, on);
    }
    auto place = places_.find({read, key});
    if (place == places_.end()) {
      if (reader_.IsSpent()) return nullptr;
      DeviceOutcome outcome = Allocate(demand_, *read, state, survey_.assumed, reader_.cost);
      std::vector<DeviceSurvey::Group>& groups = survey_.groups;
      const auto index =
          static_cast<size_t>(std::ranges::find(groups, outcome, &DeviceSurvey::Group::outcome) - groups.begin());
      constexpr size_t kMostGroups = 64;
      if (index == kMostGroups) return nullptr;
      if (index == groups.size()) groups.push_back({std::move(outcome)});
      place = places_.emplace(std::pair(read, std::move(key)), index).first;
    }
    return &survey_.groups[place->second].nodes;
  }

  const DeviceDemand& demand_;
  const DeviceSurvey::Options& options_;
  const std::vector<DeviceTaintRule>& rules_;
  const HeldDevices* held_;
  DeviceReader reader_;
  DeviceSurvey& survey_;
  std::list<NodeDevices> read_;
  std::map<uint64_t, const NodeDevices*> by_key_;
  std::map<std::pair<const NodeDevices*, std::vector<size_t>>, size_t> places_;
};

}  // namespace

std::shared_ptr<const DeviceSurvey> DeviceSurvey::Of(const DeviceDemand& demand, const Context& cluster,
                                                     const Options& options) {
  const std::shared_ptr<const DeviceIndex> devices = DeviceIndex::Of(cluster);
  const std::shared_ptr<const NodeIndex> nodes = NodeIndex::Of(cluster);
  if (!devices->complete() || !nodes->complete()) return nullptr;
  const auto rules =
      std::static_pointer_cast<const DeviceTaintRules>(cluster.DigestOf(kDeviceTaintRules, DeviceTaintRules::Make));
  std::shared_ptr<const HeldDevices> held = options.with_claims ? HeldDevices::Of(cluster) : nullptr;
  if (held && held->empty()) held = nullptr;
  // A resource that the cluster does not serve gets a new digest each time.
  const std::array<std::shared_ptr<const Digest>, 3> inputs = {nodes, rules->rules.empty() ? nullptr : rules, held};
  std::string question = fmt::format("{} {} {} {} {}{}", options.at_its_best, options.ignores_taints,
                                     inputs[1] != nullptr, held != nullptr, options.resource, demand.text);
  auto known = std::static_pointer_cast<const DeviceSurvey>(devices->Recall(question));
  if (known && std::ranges::equal(known->inputs, inputs, {}, &std::weak_ptr<const Digest>::lock)) return known;
  // A job can have many roles, each with claims that are costly to look into.
  if (Budget::Spent() > Budget::kLimit / 4) return nullptr;

  const auto survey = std::make_shared<DeviceSurvey>();
  survey->inputs.assign(inputs.begin(), inputs.end());
  DeviceSurveyor surveyor(demand, options, *rules, held.get(), *survey);
  surveyor.Run(*devices, *nodes);
  devices->Remember(std::move(question), survey);
  constexpr size_t kBytesPerNode = 64;
  Budget::Spend(static_cast<size_t>(surveyor.cost()) * 2 + devices->nodes().size() * kBytesPerNode);
  return survey;
}

}  // namespace jobgate::fit
