#include "lint/input/objects.h"

#include <re2/re2.h>
#include <algorithm>

#include "base/text.h"
#include "engine/catalog.h"
#include "engine/fixed_rules.h"
#include "kube/devices.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

enum Likeness { kUnlike, kAlike, kSame };

bool IsNear(std::string_view written, std::string_view known) { return !Closest(written, {&known, 1}).empty(); }

bool HasTellingField(const Field& object, const KindInfo& info) {
  // Other kinds have these fields too, but none whose name is like Job or CronJob.
  if (info.group == kBatchJobType.group)
    return object["spec"][info.kind == kBatchJobType.kind ? "template" : "jobTemplate"].exists();
  return !info.telling_field.empty() && object["spec"][info.telling_field].exists();
}

Likeness CompareGroups(const Field& object, const KindInfo& info) {
  const std::string_view api_version = Trim(object["apiVersion"].text());
  const std::string_view group = api_version.substr(0, api_version.find('/'));
  if (group == info.group) return kSame;
  // Kubeflow's groups are easily mixed up, and so are Volcano's.
  const std::string_view domain = info.group.substr(info.group.rfind('.', info.group.rfind('.') - 1) + 1);
  const bool related = group.ends_with(domain) && domain != "x-k8s.io";
  const bool shortened = info.group.starts_with(std::string(group) + ".") && group != "batch";
  const bool plain = group.find('.') == std::string_view::npos;
  const bool distinctive = !info.has_common_name || HasTellingField(object, info);
  return IsNear(group, info.group) || related || shortened || (plain && distinctive) ? kAlike : kUnlike;
}

Likeness CompareKinds(const Field& object, const KindInfo& info) {
  const std::string_view kind = object["kind"].text();
  if (kind == info.kind) return kSame;
  const bool by_field = !info.has_common_name && HasTellingField(object, info);
  return IsNear(kind, info.kind) || Contains(info.aliases, Lower(kind)) || by_field ? kAlike : kUnlike;
}

std::string DescribeMiss(const Field& kind, const Field& api_version, const KindInfo& meant) {
  if (!api_version) return "the object has no apiVersion";
  if (api_version.text() == meant.api_version() && Lower(kind.text()) == Lower(meant.kind))
    return fmt::format("{} spells this kind {}, not {}", meant.api_version(), Quote(meant.kind), Show(kind));
  return fmt::format("there is no kind {} in {}", Show(kind), Show(api_version));
}

Finding NearMissAt(const Field& field, std::string message, std::string fix) {
  return {.rule = std::string(kNearMissRule.id),
          .path = {std::get<std::string>(field.path().steps().back())},
          .message = std::move(message),
          .fix = std::move(fix)};
}

}  // namespace

std::optional<Finding> FindNearMiss(const Catalog& catalog, const Field& object) {
  const Field kind = object["kind"];
  const Field api_version = object["apiVersion"];
  const KindInfo* best = nullptr;
  int best_score = 0;
  for (const Kind* known : catalog.kinds()) {
    const KindInfo& info = known->info();
    if (!info.is_kubernetes_object || !info.is_training) continue;
    if (kind.text().empty() && api_version.text() == info.api_version()) {
      return NearMissAt(kind, fmt::format("this {} object has no kind", info.api_version()), "add kind, in lower case");
    }
    const Likeness kinds = CompareKinds(object, info);
    const Likeness groups = kinds == kUnlike ? kUnlike : CompareGroups(object, info);
    // With no apiVersion it may be anyone's file that has a key called `kind`.
    if (groups == kUnlike || (!api_version && !object["spec"])) continue;
    const int score = 2 * groups + kinds + (api_version.text().ends_with(info.version) ? 1 : 0);
    if (score <= best_score) continue;
    best_score = score;
    best = &info;
  }
  if (best == nullptr) return std::nullopt;

  const bool kind_is_right = kind.text() == best->kind;
  std::vector<std::string> changes;
  if (api_version.text() != best->api_version()) changes.push_back("apiVersion: " + best->api_version());
  if (!kind_is_right) changes.push_back(fmt::format("kind: {}", best->kind));
  std::string fix = "write " + Join(changes, " and ");
  if (kind_is_right && object["spec"].size() > 0 && !best->telling_field.empty() && !HasTellingField(object, *best))
    fix += fmt::format(", and lay out the spec as that version does, with {}", best->telling_field);
  Finding finding =
      NearMissAt(kind_is_right ? api_version : kind, DescribeMiss(kind, api_version, *best), std::move(fix));
  // Another version or group may have other fields, so only the kind is safe to correct.
  if (api_version.text() == best->api_version()) finding.edit = RespellValue(kind.text(), {&best->kind, 1});
  return finding;
}

bool MayHoldSelectedWorkload(const Catalog& catalog, std::string_view text) {
  const auto mentions = [text](std::string_view word) { return text.find(word) != std::string_view::npos; };
  const auto is_named = [&](const Kind* kind) { return !kind->info().is_training && mentions(kind->info().kind); };
  // A policy may count any extended resource.
  static const RE2 kExtendedResource(R"((?s)(limits|requests)["']?:.*[\w-]/[\w.-]+["']?:\s*["']?[\d{])");
  return std::ranges::any_of(catalog.kinds(), is_named) &&
         (mentions("resourceClaims") || std::ranges::any_of(kVisibleDevices, mentions) || MayBeAccelerator(text) ||
          mentions("nvidia.com/") || RE2::PartialMatch({text.data(), text.size()}, kExtendedResource));
}

bool MentionsKnownKind(const Catalog& catalog, std::string_view written) {
  const std::string text = Lower(written);
  return std::ranges::any_of(catalog.kinds(), [&](const Kind* kind) {
    const KindInfo& info = kind->info();
    return info.is_kubernetes_object && info.is_training &&
           text.find(std::string(info.group) + "/v") != std::string_view::npos &&
           text.find(Lower(info.kind)) != std::string_view::npos;
  });
}

}  // namespace jobgate
