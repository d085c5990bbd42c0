#include "job/plan/node_pools.h"

#include <fmt/core.h>
#include <algorithm>

#include "base/numbers.h"
#include "base/text.h"
#include "kube/devices.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {
namespace {

// Each of Karpenter's providers describes an instance type in labels of its own.
struct Provider {
  std::string_view group;
  std::string_view prefix;
};
constexpr Provider kProviders[] = {{"karpenter.k8s.aws", "karpenter.k8s.aws/instance-"},
                                   {"eks.amazonaws.com", "eks.amazonaws.com/instance-"},
                                   {"karpenter.azure.com", "karpenter.azure.com/sku-"}};

// The kubelet or the cloud sets such a label on a new node, whether or not its pool names it.
bool IsSetByTheCloud(std::string_view key) {
  const size_t slash = key.find('/');
  if (slash == std::string_view::npos) return false;
  const std::string_view domain = key.substr(0, slash);
  return domain.starts_with("topology.") || domain.starts_with("karpenter.") ||
         Contains({"kubernetes.io", "node.kubernetes.io", "beta.kubernetes.io", "failure-domain.beta.kubernetes.io",
                   "eks.amazonaws.com", "kubernetes.azure.com", "cloud.google.com"},
                  domain);
}

// Returns the least and the greatest number that the label may have.
std::pair<std::optional<int64_t>, std::optional<int64_t>> NumbersIn(const LabelRange& range) {
  if (!range.only) return {range.least, range.most};
  std::set<int64_t> numbers;
  for (const std::string& value : *range.only) {
    const auto number = ParseWholly<int64_t>(value);
    if (!number) return {};
    numbers.insert(*number);
  }
  if (numbers.empty()) return {0, 0};
  return {*numbers.begin(), *numbers.rbegin()};
}

void ReadSizesFromLabels(NodePool& pool) {
  for (const Provider& provider : kProviders) {
    const auto numbers = [&](std::string_view name) {
      const auto found = pool.labels.find(fmt::format("{}{}", provider.prefix, name));
      return NumbersIn(found == pool.labels.end() ? LabelRange() : found->second);
    };
    const auto [least_gpus, most_gpus] = numbers("gpu-count");
    if (most_gpus) pool.most_gpus = most_gpus;
    if (least_gpus) pool.smallest.Set(kNvidiaGpu, Quantity(*least_gpus));
    const auto [least_cpus, most_cpus] = numbers("cpu");
    if (most_cpus) pool.largest.Set("cpu", Quantity(*most_cpus));
    if (least_cpus) pool.smallest.Set("cpu", Quantity(*least_cpus));
    // A node's capacity is below its label, so the label gives no smallest size.
    const int64_t mebibytes = numbers("memory").second.value_or(0);
    if (const auto memory = Quantity::Parse(fmt::format("{}Mi", mebibytes)); memory && mebibytes > 0)
      pool.largest.Set("memory", *memory);
  }
}

std::vector<Taint> BlockingTaints(const Field& list) {
  std::vector<Taint> taints;
  for (const Field item : list.items()) {
    if (Taint taint = Taint::Read(item); taint.blocks()) taints.push_back(std::move(taint));
  }
  return taints;
}

NodePool ReadKarpenterPool(const Field& object) {
  const Field node = object["spec"]["template"];
  const Field ready = object["status"]["conditions"].find("type", "Ready");
  NodePool pool{.name = std::string(object["metadata"]["name"].text()),
                .is_karpenter = true,
                .is_ready = !ready || ready["status"].text() == "True",
                .provider = std::string(node["spec"]["nodeClassRef"]["group"].text()),
                .taints = BlockingTaints(node["spec"]["taints"]),
                .startup_taints = BlockingTaints(node["spec"]["startupTaints"]),
                .limits = ResourceList(object["spec"]["limits"]),
                .in_use = ResourceList(object["status"]["resources"])};
  for (const auto [key, value] : node["metadata"]["labels"].members())
    pool.labels[std::string(key)] = LabelRange::Only(value.text());
  for (const Field requirement : node["spec"]["requirements"].items())
    pool.labels[std::string(requirement["key"].text())].Narrow(requirement);
  pool.labels[std::string(kKarpenterPoolLabel)] = LabelRange::Only(pool.name);
  if (const auto replicas = object["spec"]["replicas"].integer()) pool.limits.Set("nodes", Quantity(*replicas));
  ReadSizesFromLabels(pool);
  return pool;
}

std::shared_ptr<const Digest> DigestKarpenterPools(const Listing& listing, const Digest* /*previous*/) {
  const auto digest = std::make_shared<KarpenterPools>();
  digest->complete = listing.complete;
  for (const auto& stored : listing.objects) {
    const Tree tree(stored->Read());
    digest->pools.push_back(ReadKarpenterPool(tree.root()));
  }
  return digest;
}

}  // namespace

void LabelRange::Narrow(const Field& requirement) {
  const std::string_view operation = requirement["operator"].text();
  const std::vector<std::string> values = ReadStrings(requirement["values"]);
  const auto bound = ParseWholly<int32_t>(requirement["values"].item(0).text());
  if (operation == "In") {
    Values listed(values.begin(), values.end());
    std::erase_if(listed, [this](const std::string& value) { return !Allows(value); });
    only = std::move(listed);
  } else if (operation == "NotIn") {
    except.insert(values.begin(), values.end());
  } else if (operation == "DoesNotExist") {
    only = Values();
  } else if (bound && operation.starts_with("Gt")) {
    least = std::max(least.value_or(INT64_MIN), int64_t{*bound} + (operation == "Gt" ? 1 : 0));
  } else if (bound && operation.starts_with("Lt")) {
    most = std::min(most.value_or(INT64_MAX), int64_t{*bound} - (operation == "Lt" ? 1 : 0));
  }
  may_be_absent = may_be_absent && Contains({"NotIn", "DoesNotExist"}, operation);
  if (only) std::erase_if(*only, [this](const std::string& value) { return !Allows(value); });
}

bool LabelRange::Allows(std::string_view value) const {
  if ((only && !only->contains(value)) || except.contains(value)) return false;
  if (!least && !most) return true;
  const auto number = ParseWholly<int64_t>(value);
  return number && *number >= least.value_or(INT64_MIN) && *number <= most.value_or(INT64_MAX);
}

bool LabelRange::MaySatisfy(const Field& requirement) const {
  if (may_be_absent && Satisfies(std::nullopt, requirement)) return true;
  if (only) return std::ranges::any_of(*only, [&](const std::string& value) { return Satisfies(value, requirement); });
  const std::string_view operation = requirement["operator"].text();
  if (operation == "Gt") return !most || Satisfies(std::to_string(*most), requirement);
  if (operation == "Lt") return !least || Satisfies(std::to_string(*least), requirement);
  if (operation != "In") return operation != "DoesNotExist";
  for (const Field value : requirement["values"].items()) {
    if (Allows(value.text())) return true;
  }
  return false;
}

NodePool NodePool::Declared(const Field& item) {
  NodePool pool{.name = std::string(item["name"].text()),
                .taints = BlockingTaints(item["taints"]),
                .largest = ResourceList(item["allocatable"]),
                .lists_all_devices = item["allocatable"].size() > 0};
  for (const auto [key, value] : item["labels"].members())
    pool.labels[std::string(key)] = LabelRange::Only(value.text());
  if (const auto most = item["maxNodes"].integer()) pool.limits.Set("nodes", Quantity(*most));
  return pool;
}

LabelRange NodePool::RangeOf(std::string_view key) const {
  if (const auto found = labels.find(key); found != labels.end()) return found->second;
  if (key == kHostnameLabel || !IsSetByTheCloud(key) || (!is_karpenter && key.starts_with("karpenter.")))
    return LabelRange::Absent();
  const auto is_own = [this](const Provider& one) { return one.group == provider; };
  const auto has_key = [key](const Provider& one) { return key.starts_with(one.prefix); };
  const auto* own = std::ranges::find_if(kProviders, is_own);
  const bool is_of_other_provider =
      own != std::end(kProviders) && !has_key(*own) && std::ranges::any_of(kProviders, has_key);
  return is_of_other_provider ? LabelRange::Absent() : LabelRange();
}

std::optional<Quantity> NodePool::Largest(std::string_view resource) const {
  if (const auto amount = largest.Find(resource)) return amount;
  if (most_gpus && IsGpuResource(resource)) return Quantity(*most_gpus);
  if (lists_all_devices && IsExtended(resource)) return Quantity();
  return std::nullopt;
}

int64_t NodePool::NodesLeft(const ResourceList& taken) const {
  int64_t nodes = INT64_MAX;
  for (const auto& [resource, limit] : limits) {
    const int64_t each = resource == "nodes" ? 1 : SchedulerUnits(smallest[resource], resource);
    const int64_t left = SchedulerUnits(limit, resource) - SchedulerUnits(taken[resource], resource);
    // Every node has some CPU and memory.
    if (left <= 0 && !IsExtended(resource)) return 0;
    if (each > 0) nodes = std::min(nodes, std::max<int64_t>(left, 0) / each);
  }
  return nodes;
}

std::shared_ptr<const KarpenterPools> KarpenterPools::Of(const Context& cluster) {
  return std::static_pointer_cast<const KarpenterPools>(cluster.DigestOf(kNodePools, DigestKarpenterPools));
}

}  // namespace jobgate::fit
