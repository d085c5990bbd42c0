#include <map>

#include "base/text.h"
#include "kube/claims.h"
#include "validate/cluster/checks.h"

namespace jobgate::fit {
namespace {

constexpr int64_t kMostPodsOfClaim = 256;

class DeviceClaimCheck {
 public:
  DeviceClaimCheck(PlannedJob& at, Findings& out) : at_(at), out_(out) {}

  void Run() {
    for (const Pod& pod : at_.pods) {
      for (const auto& [resource, amount] : pod.requests) {
        if (resource.starts_with(kClassResourcePrefix) && amount > Quantity())
          CheckClass(std::string_view(resource).substr(kClassResourcePrefix.size()), pod.FieldOf(resource), "");
      }
      for (const PodClaim& claim : ReadPodClaims(pod.role->spec, at_.job.namespace_name, at_.cluster.context())) {
        if (claim.absent) {
          at_.cluster.ReportMissing(claim.reference, claim.kind(), claim.resource(), true, "no pod can be scheduled",
                                    out_);
        }
        if (claim.shared) sharers_[claim.reference.text()].emplace(pod.index, claim.reference);
        for (const ClaimRequest& request : claim.requests) {
          // The scheduler wants the class of every alternative.
          for (const DeviceRequest& each : request.alternatives)
            CheckClass(each.device_class, claim.reference,
                       fmt::format(" of the {} {}", claim.kind(), Show(claim.reference)));
        }
      }
    }
    for (const auto& [name, roles] : sharers_) CheckSharers(roles);
  }

 private:
  void CheckClass(std::string_view name, const Field& field, const std::string& whose) {
    constexpr size_t kMostMissing = 20;
    if (!classes_) classes_ = DeviceClasses::Of(at_.cluster.context());
    if (!classes_->complete() || classes_->Find(name) != nullptr) return;
    if (missing_.size() == kMostMissing || !missing_.emplace(name).second) return;
    out_.Add(false, field,
             fmt::format("the DeviceClass {}{} does not exist, and no pod can be scheduled until it does", Quote(name),
                         whose),
             at_.cluster.Suggest(kDeviceClasses, false, name, "pick one from `kubectl get deviceclasses`"));
  }

  void CheckSharers(const std::map<size_t, Field>& roles) {
    for (const Stage& stage : at_.plan.stages) {
      int64_t pods = 0;
      for (const auto& [role, reference] : roles) pods = SaturatingAdd(pods, stage.counts[role]);
      if (pods <= kMostPodsOfClaim) continue;
      const Field& name = roles.begin()->second;
      return out_.AddExcess(
          true, name,
          fmt::format("{} pods must run at once with the ResourceClaim {}, and a claim serves at most {}", pods,
                      Show(name), kMostPodsOfClaim),
          "give each pod its own claim, with resourceClaimTemplateName", std::string(name.text()), Quantity(pods));
    }
  }

  PlannedJob& at_;
  Findings& out_;
  std::shared_ptr<const DeviceClasses> classes_;
  std::set<std::string> missing_;
  std::map<std::string_view, std::map<size_t, Field>> sharers_;  // For each claim, the roles that name it.
};

}  // namespace

void CheckDeviceClaims(PlannedJob& at, Findings& out) { DeviceClaimCheck(at, out).Run(); }

}  // namespace jobgate::fit
