#include "job/plan/placed_pods.h"

#include "base/text.h"
#include "kube/owner.h"
#include "kube/pod.h"
#include "kube/resource_type.h"

#include <set>

namespace jobgate::fit {
namespace {

// Names the job whose pods run together, or is empty for a pod that works without its siblings.
std::string GangOf(const PodFootprint& pod) {
  if (const auto job_set = pod.labels.find("jobset.sigs.k8s.io/jobset-name"); job_set != pod.labels.end())
    return fmt::format("{} JobSet/{}", pod.namespace_name, job_set->second);
  // Each kind of distributed job is called so, unlike a batch Job, a ReplicaSet or a RayCluster.
  const std::string_view kind = std::string_view(pod.owner).substr(0, pod.owner.find('/'));
  const bool is_gang = (kind.ends_with("Job") && kind != "Job") || pod.labels.contains("volcano.sh/job-name");
  return is_gang ? fmt::format("{} {}", pod.namespace_name, pod.owner) : "";
}

std::shared_ptr<const PlacedPods> OfPartialGangs(const PlacedPods& all, const std::set<std::string>& waiting) {
  if (waiting.size() < 2) return nullptr;
  const auto partial = std::make_shared<PlacedPods>();
  partial->complete = all.complete;
  for (const auto& [node, pods] : all.by_node) {
    for (const auto& pod : pods) {
      const PodFootprint& footprint = *pod->footprint;
      if (footprint.stays || (!footprint.is_leaving && waiting.contains(GangOf(footprint))))
        partial->by_node[node].push_back(pod);
    }
  }
  return partial;
}

}  // namespace

std::shared_ptr<const Digest> PlacedPods::Make(const Listing& listing, const Digest* /*previous*/) {
  const auto digest = std::make_shared<PlacedPods>();
  digest->complete = listing.complete;
  std::map<std::string, std::shared_ptr<const PodFootprint>> footprints;
  std::set<std::string> waiting_gangs;
  for (const auto& stored : listing.objects) {
    const Tree tree(stored->Read());
    const Field pod = tree.root();
    if (pod["status"]["conditions"].find("type", "PodScheduled")["reason"].text() == "Unschedulable") {
      if (std::string gang = GangOf(ReadFootprint(pod)); !gang.empty()) waiting_gangs.insert(std::move(gang));
    }
    if (!HoldsANode(pod)) continue;
    PodFootprint read = ReadFootprint(pod);
    read.namespace_name = stored->namespace_name;
    std::shared_ptr<const PodFootprint>& shared = footprints[read.Key()];
    if (!shared) shared = std::make_shared<const PodFootprint>(std::move(read));
    const std::string node(pod["spec"]["nodeName"].text());
    digest->by_node[node].push_back(std::make_shared<const PlacedPod>(PlacedPod{stored->name, node, shared}));
  }
  digest->of_partial_gangs = OfPartialGangs(*digest, waiting_gangs);
  return digest;
}

const PlacedPods::Index& PlacedPods::index() const {
  std::call_once(indexed_, [this] {
    std::unordered_map<const PodFootprint*, size_t> places;
    for (const auto& [node, pods] : by_node) {
      for (const auto& pod : pods) {
        const auto [place, is_new] = places.try_emplace(pod->footprint.get(), index_.all.size());
        if (is_new) index_.all.emplace_back();
        index_.all[place->second].push_back(pod.get());
        index_.by_name.emplace(pod->name, pod.get());
      }
    }
    for (const Index::Alike& alike : index_.all) {
      if (!alike.front()->footprint->avoids.empty()) index_.averse.push_back(alike);
    }
  });
  return index_;
}

const PlacedPod* PlacedPods::Find(std::string_view namespace_name, std::string_view name) const {
  for (auto [at, end] = index().by_name.equal_range(name); at != end; ++at) {
    if (at->second->footprint->namespace_name == namespace_name) return at->second;
  }
  return nullptr;
}

std::shared_ptr<const void> PlacedPods::Recall(const std::string& key,
                                               const std::function<std::shared_ptr<const void>()>& make) const {
  // Each job may select other nodes, and so bring another key.
  constexpr size_t kMostRemembered = 128;
  const std::lock_guard lock(mutex_);
  if (const auto known = remembered_.find(key); known != remembered_.end()) return known->second;
  if (remembered_.size() >= kMostRemembered) remembered_.clear();
  return remembered_[key] = make();
}

std::string PodFootprint::Key() const {
  std::string key = fmt::format("{}\n{}\n{} {}\n{}\n{}\n{}", namespace_name, owner, stays, is_leaving,
                                Join(host_ports, ","), Join(claims, ","), avoids);
  for (const auto& [resource, amount] : requests) key += fmt::format("\n{} {}", resource, amount.str());
  for (const auto& [label, value] : labels) key += fmt::format("\n{}={}", label, value);
  return key;
}

bool IsLabelOfOnePod(std::string_view key) {
  return key.ends_with("/pod-name") || key.ends_with("/pod-index") || key.ends_with("/job-completion-index") ||
         key.ends_with("/replica-index") || key.ends_with("/task-index") || key.ends_with("/worker-index");
}

std::string HostPortKey(int64_t number, const Field& port) {
  return fmt::format("{} {} {}", number, port["protocol"] ? port["protocol"].text() : "TCP",
                     port["hostIP"].text().empty() ? "0.0.0.0" : port["hostIP"].text());
}

bool HoldsANode(const Field& pod) {
  return !pod["spec"]["nodeName"].text().empty() && !Contains({"Succeeded", "Failed"}, pod["status"]["phase"].text());
}

PodFootprint ReadFootprint(const Field& pod) {
  const PodSpec spec(pod["spec"]);
  const Owner owner = OwnerOf(pod);
  PodFootprint footprint{.namespace_name = std::string(pod["metadata"]["namespace"].text()),
                         .owner = owner.kind.empty() ? "" : fmt::format("{}/{}", owner.kind, owner.name),
                         .stays = Contains({"DaemonSet", "Node"}, owner.kind),
                         .is_leaving = pod["metadata"]["deletionTimestamp"].exists(),
                         .requests = PodRequests(spec).Bounded()};
  for (const auto [key, value] : pod["metadata"]["labels"].members()) {
    if (!IsLabelOfOnePod(key)) footprint.labels.emplace(key, value.text());
  }
  for (const Container& container : spec.containers) {
    if (container.init && !container.is_sidecar()) continue;
    for (const Field port : container.field["ports"].items()) {
      if (const int64_t number = port["hostPort"].integer().value_or(0); number > 0)
        footprint.host_ports.push_back(HostPortKey(number, port));
    }
  }
  for (const Field volume : spec.spec["volumes"].items()) {
    if (const Field name = volume["persistentVolumeClaim"]["claimName"]) footprint.claims.emplace_back(name.text());
  }
  const Field terms = spec.spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
  if (terms.size() > 0) footprint.avoids = terms.Dump();
  return footprint;
}

std::shared_ptr<const PlacedPods> PlacedPods::Everywhere(const Context& cluster, std::string_view own_namespace) {
  const auto read = [&cluster] {
    return std::static_pointer_cast<const PlacedPods>(cluster.DigestOf(kPodType.plural, Make));
  };
  if (std::shared_ptr<const PlacedPods> all = read(); all->complete) return all;
  cluster.List(kPodType.plural, own_namespace);
  return read();
}

std::shared_ptr<const PlacedPods> PlacedPods::In(const Context& cluster, std::string_view namespace_name) {
  return std::static_pointer_cast<const PlacedPods>(Make(cluster.List(kPodType.plural, namespace_name), nullptr));
}

}  // namespace jobgate::fit
