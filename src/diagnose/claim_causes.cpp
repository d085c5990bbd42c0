#include <algorithm>

#include "base/text.h"
#include "diagnose/authorship.h"
#include "diagnose/unscheduled.h"
#include "kube/claims.h"
#include "kube/store/cluster_types.h"
#include "validate/cluster/placement/volumes.h"

namespace jobgate::stuck {
namespace {

// Returns where the pod's template has a field of this entry; nowhere if it lacks the entry.
Field InTemplate(const JobPod& pod, const char* list, const Field& entry, const Path& rest) {
  if (pod.role == nullptr) return {};
  const Field written = pod.role->spec[list].find("name", entry["name"].text());
  return written ? written.at(rest) : Field();
}

CauseRoot RootInClaim(const Evidence& evidence, std::string_view kind, std::string_view name, std::string_view what) {
  return {std::string(kind), std::string(evidence.job.namespace_name), std::string(name),
          fmt::format("the {} {} {}", kind, Quote(name), what)};
}

Cause MissingClaim(const Evidence& evidence, std::string_view kind, std::string_view name, const Field& written) {
  // A claim that the author did not name is an operator's or a webhook's to make.
  const Blame blame = written.text() == name && Authorship::Of(evidence).Wrote(written) ? Blame::kJob : Blame::kUnclear;
  return {.rule = kMissingClaim,
          .subject = std::string(name),
          .message = fmt::format("cannot be scheduled: the {} {} does not exist", kind, Quote(name)),
          .fix = fmt::format("create it in {}, or correct its name", Printable(evidence.job.namespace_name)),
          .blame = blame,
          .field = PathInManifest(written),
          .explains = {"FailedResourceClaimCreation"},
          .root = RootInClaim(evidence, kind, name, "does not exist")};
}

class VolumeCheck {
 public:
  VolumeCheck(const Evidence& evidence, const JobPod& pod, fit::NamespaceView& cluster, const Field& volume)
      : evidence_(evidence), pod_(pod), cluster_(cluster), is_ephemeral_(volume["ephemeral"].exists()) {
    name_ = is_ephemeral_ ? fmt::format("{}-{}", pod.name, volume["name"].text())
                          : std::string(volume["persistentVolumeClaim"]["claimName"].text());
    field_ = InTemplate(pod, "volumes", volume,
                        is_ephemeral_ ? Path{"ephemeral"} : Path{"persistentVolumeClaim", "claimName"});
    subject_ = is_ephemeral_ ? std::string(volume["name"].text()) : name_;
  }

  std::optional<Cause> Run() const {
    if (name_.empty()) return std::nullopt;
    const fit::Found found = cluster_.Local(kVolumeClaims, name_);
    if (!found.object) return is_ephemeral_ ? std::nullopt : CauseWithoutClaim(found.absent);
    const Field claim = found.object;
    if (claim["metadata"]["deletionTimestamp"]) {
      Cause cause = MissingClaim(evidence_, "PersistentVolumeClaim", name_, field_);
      cause.message = fmt::format("cannot be scheduled: the PersistentVolumeClaim {} is being deleted", Quote(name_));
      cause.root = RootInClaim(evidence_, "PersistentVolumeClaim", name_, "is being deleted");
      cause.fix = "create it again once it is gone, or use another";
      cause.blame = Blame::kUnclear;
      return cause;
    }
    if (claim["status"]["phase"].text() == "Lost")
      return Unbound("has lost its volume", "make the claim again", Outlook::kNeedsAction);
    if (claim["status"]["phase"].text() != "Pending") return std::nullopt;
    return CauseOfPending({.name = name_, .found = found, .spec = claim["spec"]});
  }

 private:
  Cause Unbound(std::string_view what, std::string fix, Outlook outlook) const {
    return {.rule = kUnboundClaim,
            .subject = subject_,
            .message = fmt::format("cannot be scheduled: the PersistentVolumeClaim {} {}", Quote(name_), what),
            .fix = std::move(fix),
            .outlook = outlook,
            .field = PathInManifest(field_),
            .root = RootInClaim(evidence_, "PersistentVolumeClaim", name_, what)};
  }

  std::optional<Cause> CauseWithoutClaim(bool is_absent) const {
    Cause cause = MissingClaim(evidence_, "PersistentVolumeClaim", name_, field_);
    if (is_absent) return cause;
    // The claim may not be read, but the scheduler names one that is missing.
    const std::string_view message = SchedulersMessage(pod_);
    if (SaidAfter(message, Sign::kClaimNameFollows, "\"") != name_ || !Says(message, Sign::kClaimIsMissing))
      return std::nullopt;
    cause.evidence = Basis::kMessage;
    cause.blame = Blame::kUnclear;
    return cause;
  }

  std::optional<Cause> CauseOfPending(const fit::MountedClaim& claim) const {
    const fit::VolumeSupply supply(cluster_, claim);
    if (supply.is_empty()) {
      const fit::Obstacle obstacle = supply.Describe(cluster_, claim);
      Cause cause = Unbound("", obstacle.fix, Outlook::kNeedsAction);
      cause.message = "cannot be scheduled: " + obstacle.message;
      cause.explains = {"ProvisioningFailed"};
      return cause;
    }
    const std::span<const Field> events = evidence_.family.EventsAboutClaim("PersistentVolumeClaim", name_);
    Field latest;
    for (const Field& event : events) {
      // The volume controller repeats its own line for as long as the provisioner has not answered.
      if (event["reason"].text() != "ExternalProvisioning" || !latest || latest["reason"].text().starts_with("WaitFor"))
        latest = event;
    }
    const bool has_failed = latest["type"].text() == "Warning";
    const bool is_asked_for = has_failed || Contains({"ExternalProvisioning", "Provisioning"}, latest["reason"].text());
    const bool is_immediate = supply.storage_class.object ? !supply.waits_for_pod : supply.class_name.text().empty();
    // Such a claim waits for the pod, until the scheduler has chosen a node. It then says nothing while it waits.
    const Field scheduled = pod_.condition("PodScheduled");
    const bool awaits_binding = scheduled ? scheduled["reason"].text() == "SchedulerError" : latest.nowhere();
    if (!is_immediate && !is_asked_for && !(supply.waits_for_pod && awaits_binding)) return std::nullopt;

    std::string what = "has no volume";
    if (const Field maker = supply.storage_class.object["provisioner"]) {
      what += fmt::format(" yet from {}, the provisioner of its class {}", Show(maker), Show(supply.class_name));
    } else if (!supply.class_name && !claim.spec["volumeName"]) {
      what += ", and no StorageClass";
    }
    if (latest) what += fmt::format(" ({}: {})", Relay(latest["reason"].text()), Relay(latest["message"].text()));
    Outlook outlook = evidence_.OutlookAfter(pod_.created, kTimeToWork);
    // A file system can take a quarter of an hour to make.
    if (latest["reason"].text() == "Provisioning") outlook = evidence_.OutlookAfter(pod_.created, 15 * kTimeToWork);
    return Unbound(what,
                   has_failed ? "correct what the provisioner names, or tell the platform team"
                              : "check the claim's StorageClass, and that its provisioner runs",
                   outlook);
  }

  const Evidence& evidence_;
  const JobPod& pod_;
  fit::NamespaceView& cluster_;
  bool is_ephemeral_;
  std::string name_;
  std::string subject_;
  Field field_;
};

std::optional<Cause> DeviceClaimCause(const Evidence& evidence, const JobPod& pod, const fit::NamespaceView& cluster) {
  for (const PodClaim& claim :
       ReadPodClaims(pod.root["spec"], evidence.job.namespace_name, cluster.context(), pod.root["status"])) {
    const Field field = InTemplate(pod, "resourceClaims", claim.entry,
                                   {claim.shared ? "resourceClaimName" : "resourceClaimTemplateName"});
    const bool is_made = pod.root["status"]["resourceClaimStatuses"].find("name", claim.entry["name"].text()).exists();
    if (claim.absent && !is_made) {
      Cause cause = MissingClaim(evidence, claim.kind(), claim.reference.text(), field);
      cause.fix = cluster.Suggest(claim.resource(), true, claim.reference.text(), cause.fix);
      return cause;
    }
    for (const ClaimRequest& request : claim.requests) {
      const std::shared_ptr<const DeviceClasses> classes = DeviceClasses::Of(cluster.context());
      // The scheduler gives up on a missing class even if another alternative would do.
      for (const DeviceRequest& wanted : request.alternatives) {
        if (classes->Find(wanted.device_class) != nullptr ||
            !cluster.context().Find({kDeviceClasses, {}, wanted.device_class}).absent)
          continue;
        return Cause{
            .rule = kUnboundClaim,
            .subject = std::string(wanted.device_class),
            .message = fmt::format("cannot be scheduled: the {} {} asks for the DeviceClass {}, which does not exist",
                                   claim.kind(), Show(claim.reference), Quote(wanted.device_class)),
            .fix = cluster.Suggest(kDeviceClasses, false, wanted.device_class,
                                   "name a class from `kubectl get deviceclasses`, or have its driver installed"),
            .field = PathInManifest(field),
            .root = CauseRoot{.kind = "DeviceClass",
                              .name = std::string(wanted.device_class),
                              .message = fmt::format("the DeviceClass {} does not exist", Quote(wanted.device_class))}};
      }
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Cause> ClaimCause(const Evidence& evidence, const JobPod& pod) {
  constexpr size_t kMostVolumes = 64;
  fit::NamespaceView cluster(*evidence.job.context, evidence.job.namespace_name);
  const bool is_whole = pod.root["spec"]["volumes"] || pod.root["spec"]["tolerations"] || pod.role == nullptr;
  const Field volumes = (is_whole ? pod.root["spec"] : pod.role->spec)["volumes"];
  std::optional<Cause> worst = DeviceClaimCause(evidence, pod, cluster);
  for (size_t i = 0; i < std::min(volumes.size(), kMostVolumes); ++i) {
    std::optional<Cause> cause = VolumeCheck(evidence, pod, cluster, volumes.item(i)).Run();
    if (cause && (!worst || cause->outlook > worst->outlook)) worst = std::move(cause);
  }
  return worst;
}

}  // namespace jobgate::stuck
