#include "kube/device_index.h"

#include <algorithm>

#include "base/text.h"
#include "kube/claims.h"

namespace jobgate {
namespace {

std::shared_ptr<const SliceOutline> OutlineOf(const std::shared_ptr<const StoredObject>& stored) {
  const Tree tree(stored->Read());
  const Field spec = tree.root()["spec"];
  auto slice = std::make_shared<SliceOutline>(
      SliceOutline{.stored = stored,
                   .driver = std::string(spec["driver"].text()),
                   .pool = std::string(spec["pool"]["name"].text()),
                   .node = std::string(spec["nodeName"].text()),
                   .generation = spec["pool"]["generation"].integer().value_or(0),
                   .slices_in_pool = spec["pool"]["resourceSliceCount"].integer().value_or(0),
                   .devices = static_cast<int64_t>(spec["devices"].size())});
  std::map<uint64_t, uint64_t> columns;
  uint64_t form = HashText(slice->driver);
  for (const Field device : spec["devices"].items()) {
    const Field fields = DeviceFields(device);
    slice->names = HashText(device["name"].text(), HashText(" ", slice->names));
    form = HashText(fields["allowMultipleAllocations"].is_true() ? "\nshared" : "\n", form);
    if (fields["taints"]) form = HashText(fields["taints"].Dump(), form);
    for (const char* group : {"attributes", "capacity"}) {
      form = HashText(group, form);
      for (const auto [key, value] : fields[group].members()) {
        form = HashText(key, HashText(" ", form));
        uint64_t& column = columns[HashText(key)];
        column = HashText(value.Dump(), column);
      }
    }
  }
  slice->form = form;
  slice->columns.assign(columns.begin(), columns.end());
  return slice;
}

}  // namespace

uint64_t SliceOutline::Column(uint64_t key_hash) const {
  const auto found = std::ranges::lower_bound(columns, std::pair(key_hash, uint64_t{0}));
  return found != columns.end() && found->first == key_hash ? found->second : 0;
}

std::shared_ptr<const DeviceIndex> DeviceIndex::Of(const Context& cluster) {
  return std::static_pointer_cast<const DeviceIndex>(cluster.DigestOf(kResourceSlices, Make));
}

std::shared_ptr<const Digest> DeviceIndex::Make(const Listing& listing, const Digest* previous) {
  auto index = std::make_shared<DeviceIndex>();
  index->complete_ = listing.complete;
  std::span<const std::shared_ptr<const SliceOutline>> known;
  if (previous != nullptr) known = static_cast<const DeviceIndex&>(*previous).slices_;
  auto next = known.begin();
  for (const auto& stored : listing.objects) {
    while (next != known.end() && (*next)->stored->name < stored->name) ++next;
    index->slices_.push_back(next != known.end() && (*next)->stored == stored ? *next : OutlineOf(stored));
  }
  index->Arrange();
  return index;
}

void DeviceIndex::Arrange() {
  struct Pool {
    int64_t generation = INT64_MIN;
    std::vector<const SliceOutline*> slices;
  };
  std::map<std::pair<std::string_view, std::string_view>, Pool> pools;
  for (const auto& slice : slices_) {
    Pool& pool = pools[{slice->pool, slice->driver}];
    if (slice->generation > pool.generation) pool = {slice->generation};
    if (slice->generation == pool.generation) pool.slices.push_back(slice.get());
  }
  for (const auto& [name, pool] : pools) {
    for (const SliceOutline* slice : pool.slices) {
      Node& node = slice->node.empty() ? unattached_ : nodes_[slice->node];
      node.slices.push_back(slice);
      node.partial = node.partial || std::ssize(pool.slices) < slice->slices_in_pool;
    }
  }
  const auto count = [](const Node& node, std::string_view driver) {
    int64_t devices = node.partial ? kMostDevicesInClaim : 0;
    for (const SliceOutline* slice : node.slices)
      devices += driver.empty() || slice->driver == driver ? slice->devices : 0;
    return devices;
  };
  for (const auto& [name, node] : nodes_) {
    for (const SliceOutline* slice : node.slices) {
      for (const std::string_view driver : {std::string_view(slice->driver), std::string_view()})
        most_by_driver_[driver] = std::max(most_by_driver_[driver], count(node, driver));
    }
  }
  for (const SliceOutline* slice : unattached_.slices) {
    most_by_driver_[slice->driver] += slice->devices;
    most_by_driver_[{}] += slice->devices;
  }
}

int64_t DeviceIndex::MostOnOneNode(std::string_view driver) const {
  const auto found = most_by_driver_.find(driver);
  return complete_ && !unattached_.partial && found != most_by_driver_.end() ? found->second : 0;
}

std::shared_ptr<const Digest> DeviceIndex::Recall(const std::string& question) const {
  const std::lock_guard lock(mutex_);
  const auto found = answers_.find(question);
  return found == answers_.end() ? nullptr : found->second;
}

void DeviceIndex::Remember(std::string question, std::shared_ptr<const Digest> answer) const {
  constexpr size_t kMostBytes = size_t{4} << 20;
  constexpr size_t kBytesPerAnswer = size_t{16} << 10;
  const size_t bytes = question.size() + kBytesPerAnswer;
  if (bytes > kMostBytes / 16) return;
  const std::lock_guard lock(mutex_);
  if (answer_bytes_ + bytes > kMostBytes) {
    answers_.clear();
    answer_bytes_ = 0;
  }
  if (answers_.insert_or_assign(std::move(question), std::move(answer)).second) answer_bytes_ += bytes;
}

}  // namespace jobgate
