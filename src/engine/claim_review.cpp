#include "engine/claim_review.h"

#include <algorithm>

#include "base/budget.h"
#include "base/text.h"
#include "engine/fixed_rules.h"
#include "engine/gpu_context.h"
#include "engine/judge.h"
#include "engine/owners.h"
#include "job/kind/lifecycle.h"
#include "job/totals.h"
#include "kube/claims.h"
#include "kube/owner.h"
#include "kube/store/review_view.h"

namespace jobgate {
namespace {

// Shows a cluster with one object put in, or with `object` null, taken out.
class WithClaim : public ForwardingContext {
 public:
  WithClaim(const Context& outer, const ObjectKey& key, Document object)
      : ForwardingContext(outer), key_(key), object_(std::move(object)) {}

  Lookup Find(const ObjectKey& key) const override {
    const bool is_it =
        key.resource == key_.resource && key.namespace_name == key_.namespace_name && key.name == key_.name;
    return is_it ? Lookup{object_, object_ == nullptr} : ForwardingContext::Find(key);
  }

 private:
  ObjectKey key_;
  Document object_;
};

// Kubernetes gives a pod any claim that the pod owns and that has this annotation, and then makes none from the
// template.
constexpr std::string_view kPodClaimAnnotation = "resource.kubernetes.io/pod-claim-name";

class ClaimReviewer {
 public:
  // With `imitated`, the object is a claim that takes the place of one from the template of that name.
  ClaimReviewer(const Document& object, std::string_view namespace_name, const User& user, const Settings& settings,
                const Context& cluster, std::string_view imitated = {})
      : tree_(object),
        is_imitation_(!imitated.empty()),
        is_template_(is_imitation_ || tree_.root()["kind"].text() == "ResourceClaimTemplate"),
        key_{is_template_ ? kClaimTemplates : kDeviceClaims, namespace_name,
             is_imitation_ ? imitated : tree_.root()["metadata"]["name"].text()},
        user_(user),
        settings_(settings),
        stated_(cluster, settings.versions),
        with_gpus_(stated_, settings, /*confirms=*/true),
        cluster_(with_gpus_),
        with_(cluster_, key_, object),
        without_(cluster_, key_, is_imitation_ ? cluster_.Find(key_).object : nullptr) {}

  Verdict Run() {
    if (IsFaithfulCopy() || !HoldsGpus()) return {};
    std::set<std::string> listed;
    std::vector<std::string> unread;
    for (const Kind* kind : settings_.catalog->kinds()) {
      const KindInfo& info = kind->info();
      if (!info.is_job || !info.is_kubernetes_object || !listed.insert(info.resource()).second) continue;
      const auto visit = [this](const Field& object) { Consider(object); };
      if (!cluster_.FetchEach(info.resource(), key_.namespace_name, visit)) unread.push_back(info.resource());
      if (verdict_.decision == Decision::kDeny) return std::move(verdict_);
    }
    if (!unread.empty())
      verdict_.AddUnchecked(fmt::format("jobgate could not list {}, to count their GPUs", SomeOf(std::move(unread))));
    return std::move(verdict_);
  }

 private:
  std::string_view reference() const { return is_template_ ? "resourceClaimTemplateName" : "resourceClaimName"; }

  // Says whether the claim only copies its template, as Kubernetes' own controller does. That controller may run as an
  // account that the webhook's conditions do not know.
  bool IsFaithfulCopy() const {
    const Document original = without_.Find(key_).object;
    return original && DevicesOf(Tree(original).root())["requests"] == DevicesOf(tree_.root())["requests"];
  }

  std::string DescribeUse() const {
    if (is_imitation_) return fmt::format("gets this claim in place of one from its template {}", Quote(key_.name));
    return is_template_ ? "names this template" : "names this claim";
  }

  bool HoldsGpus() const {
    const Json pod = {{"spec", {{"resourceClaims", Json::array({{{reference(), key_.name}}})}}}};
    const Tree tree(pod);
    return !CountGpus(tree.root(), PodSpec(tree.root()["spec"]), key_.namespace_name, with_).sources.empty();
  }

  bool IsNamedBy(const Workload& job) const {
    return std::ranges::any_of(job.roles, [this](const Role& role) {
      return role.spec["resourceClaims"].find(reference(), key_.name).exists();
    });
  }

  static bool HasEnded(const Kind& kind, const Workload& job) {
    return kind.lifecycle() != nullptr && IsTerminal(kind.lifecycle()->ReadState(job).state);
  }

  // A child counts through its parent, which may have an exception. Naming a small job as its owner must not hide a
  // large one.
  bool IsJudgedThroughParent(const Kind& kind, const Workload& job) const {
    if (!kind.info().is_training) return IsWithinLiveOwner(*settings_.catalog, job);
    if (!IsPartOfKnownJob(*settings_.catalog, kind, job)) return false;
    const Kind* parent = settings_.catalog->KindOfOwner(kind, job.root);
    const Lookup found = with_.Find({parent->info().resource(), key_.namespace_name, OwnerOf(job.root).name});
    if (!found.object) return false;
    const Tree tree(found.object);
    Workload whole = parent->Read(tree.root(), key_.namespace_name, with_);
    if (!IsNamedBy(whole) || HasEnded(*parent, whole)) return false;
    for (Role& role : whole.roles) role.replicas = role.peak_replicas();
    return TotalGpus(job) <= TotalGpus(whole);
  }

  void RefuseForSize(const Kind& kind, const Field& job) {
    verdict_.Refuse({.rule = std::string(kTooLargeRule.id),
                     .path = {"spec"},
                     .message = fmt::format("{} {} names this, and is too large to judge with it", kind.info().kind,
                                            Show(job["metadata"]["name"])),
                     .fix = "delete the job, and create it again after this"},
                    settings_);
  }

  void Consider(const Field& object) {
    const Kind* kind = settings_.catalog->Find(object["apiVersion"].text(), object["kind"].text());
    if (kind == nullptr || (verdict_.decision == Decision::kDeny && verdict_.findings.size() >= kMostFindings)) return;
    // Each job was within the budget when it was admitted, and a namespace may have thousands.
    const size_t spent = Budget::Spent();
    is_named_ = false;
    try {
      JudgeJob(*kind, object);
    } catch (const OverBudget&) {
      // Otherwise a job could be padded until no template counts against it.
      if (is_named_) RefuseForSize(*kind, object);
    }
    Budget::Refund(Budget::Spent() - std::min(spent, Budget::Spent()));
  }

  void JudgeJob(const Kind& kind, const Field& object) {
    const Request request{.kind = &kind,
                          .operation = Operation::kUpdate,
                          .object = &object.cell(),
                          .old_object = &object.cell(),
                          .namespace_name = std::string(key_.namespace_name),
                          .user = user_};
    const Draft now(object.cell(), request, with_);
    const Workload& job = now.job();
    is_named_ = IsNamedBy(job);
    if (!is_named_ || HasEnded(kind, job) || IsJudgedThroughParent(kind, job)) return;
    const Draft before(object.cell(), request, without_);
    const Scope scope(request, settings_, with_);
    for (Finding& finding : Judge(request, settings_, scope).Full(now, &before).findings) {
      const bool refuses = finding.severity == Severity::kError;
      if (finding.policy.empty() || !finding.action || (!refuses && verdict_.findings.size() >= kMostFindings))
        continue;
      // An audited finding keeps its action even if the job had it before, and only a size can be this object's doing.
      if (!finding.magnitude && !finding.inputs) continue;
      finding.path = (DevicesOf(tree_.root())["requests"]).path();
      finding.message =
          fmt::format("{} {} {}, and with it {}", kind.info().kind, Quote(job.name), DescribeUse(), finding.message);
      finding.fix = "ask for fewer devices here, or first change the job: " + finding.fix;
      if (refuses) verdict_.decision = Decision::kDeny;
      verdict_.findings.push_back(std::move(finding));
    }
  }

  static constexpr size_t kMostFindings = 8;

  const Tree tree_;
  const bool is_imitation_;
  const bool is_template_;
  const ObjectKey key_;
  const User& user_;
  const Settings& settings_;
  const StatedContext stated_;
  const GpuContext with_gpus_;
  const ReviewView cluster_;
  const WithClaim with_;
  const WithClaim without_;
  bool is_named_ = false;  // The job that is being judged names the object.
  Verdict verdict_;
};

// Each pod of the job could be given such a claim, so it counts as its template would.
Verdict ReviewImitation(const Document& object, std::string_view namespace_name, const User& user,
                        const Settings& settings, const Context& cluster) {
  const Tree claim(object);
  const Field entry = claim.root()["metadata"]["annotations"][kPodClaimAnnotation];
  const Owner owner = OwnerOf(claim.root());
  if (!entry || claim.root()["kind"].text() != "ResourceClaim" || owner.kind != kPodType.kind) return {};
  const Lookup found = cluster.Fetch({kPodType.plural, namespace_name, owner.name});
  if (!found.object)
    return {.unchecked = fmt::format("jobgate could not read the pod {}, whose claim this is", Quote(owner.name))};
  const Tree pod(found.object);
  const std::string_view imitated =
      pod.root()["spec"]["resourceClaims"].find("name", entry.text())["resourceClaimTemplateName"].text();
  if (imitated.empty() || owner.uid != pod.root()["metadata"]["uid"].text()) return {};
  return ClaimReviewer(object, namespace_name, user, settings, cluster, imitated).Run();
}

}  // namespace

Verdict ReviewClaim(const Document& object, std::string_view namespace_name, const User& user, const Settings& settings,
                    const Context& cluster, Operation operation) {
  const Budget budget;
  if (!cluster.has_cluster() || !MayCountGpusIn(namespace_name, settings, cluster)) return {};
  Verdict verdict = ReviewImitation(object, namespace_name, user, settings, cluster);
  if (operation != Operation::kCreate || verdict.decision == Decision::kDeny) return verdict;
  Verdict named = ClaimReviewer(object, namespace_name, user, settings, cluster).Run();
  std::ranges::move(verdict.findings, std::back_inserter(named.findings));
  if (!verdict.unchecked.empty()) named.AddUnchecked(verdict.unchecked);
  return named;
}

}  // namespace jobgate
