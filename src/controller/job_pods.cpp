#include "controller/job_pods.h"

#include <fmt/core.h>

#include <optional>
#include <set>

#include "base/text.h"
#include "kube/client/watch.h"
#include "kube/owner.h"

namespace jobgate {
namespace {

// Knows by uid what a job owns that can own pods. Each type is listed when a pod first names an owner of it, so pods
// with made-up owners cost no more calls than others.
class PodOwners {
 public:
  explicit PodOwners(const JobPass& pass) : pass_(&pass) { uids_.emplace(pass.job().root["metadata"]["uid"].text()); }

  bool Owns(const Field& pod) {
    const Owner owner = OwnerOf(pod);
    if (!uids_.contains(owner.uid)) ReadChildrenDownTo(pass_->kind(), owner);
    return uids_.contains(owner.uid);
  }
  const std::optional<Response>& failure() const { return failure_; }

 private:
  void ReadChildrenDownTo(const Kind& parent, const Owner& owner) {
    for (const ChildInfo& child : parent.info().children) {
      const Kind* kind = pass_->settings().catalog->Find(child.type.api_version(), child.type.kind);
      const bool is_it = child.type.group == owner.group && child.type.kind == owner.kind;
      const bool makes_it = kind != nullptr && kind->info().FindChild(owner.group, owner.kind) != nullptr;
      if (is_it || makes_it) Read(child.type);
      if (makes_it) ReadChildrenDownTo(*kind, owner);
    }
  }

  void Read(const ResourceType& type) {
    if (failure_ || !listed_.insert(type.resource()).second) return;
    const Selection all{
        .resource = ResourceOf(type), .namespace_name = pass_->key().namespace_name, .metadata_only = true};
    const Response response = List(pass_->client(), all, [this](const Cell& object) {
      const Tree tree(object);
      if (uids_.contains(OwnerOf(tree.root()).uid)) uids_.emplace(tree.root()["metadata"]["uid"].text());
    });
    // A cluster without the CRD has no such child.
    if (!response.ok() && response.status != 404) failure_ = response;
  }

  const JobPass* pass_;
  std::set<std::string, std::less<>> uids_;
  std::set<std::string> listed_;
  std::optional<Response> failure_;
};

}  // namespace

std::string PodSelectorOf(const JobPass& pass) {
  const std::string_view label = pass.kind().info().pod_label;
  return label.empty() ? pass.kind().stopping()->PodSelector(pass.job()) : fmt::format("{}={}", label, pass.key().name);
}

PodSample SampleUnfinishedPods(const JobPass& pass, std::string_view more_fields) {
  // The first page nearly always does. Larger ones get past the pods of another job.
  constexpr int kFirstPage = 16;
  constexpr int kLaterPage = 200;
  const std::string url =
      fmt::format("{}?labelSelector={}&fieldSelector={}", ResourceOf(kPodType).Url(pass.key().namespace_name),
                  EscapeUrl(PodSelectorOf(pass)),
                  EscapeUrl(fmt::format("status.phase!=Succeeded,status.phase!=Failed{}", more_fields)));
  PodOwners owners(pass);
  PodSample sample;
  for (std::string page = fmt::format("&limit={}", kFirstPage);;) {
    sample.response = pass.client().Get(url + page);
    const Tree tree(sample.response.body);
    for (const Field pod : tree.root()["items"].items()) {
      if (owners.Owns(pod)) sample.pods.push_back(pod.ToJson());
    }
    if (const std::optional<Response>& failure = owners.failure()) return {.response = *failure};
    const std::string_view more = tree.root()["metadata"]["continue"].text();
    if (!sample.pods.empty() || more.empty()) return sample;
    page = fmt::format("&limit={}&continue={}", kLaterPage, EscapeUrl(more));
  }
}

}  // namespace jobgate
