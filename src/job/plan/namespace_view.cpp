#include "job/plan/namespace_view.h"

#include "base/budget.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate::fit {

Found NamespaceView::Find(const ObjectKey& key) {
  Lookup lookup = context_->Find(key);
  if (!lookup.object) return {.absent = lookup.absent};
  return {.object = kept_.emplace_back(std::move(lookup.object)).root()};
}

std::vector<Field> NamespaceView::All(std::string_view resource, std::string_view namespace_name) {
  // A tenant may be able to create quotas and LimitRanges, of any size and number.
  constexpr size_t kMostBytes = size_t{64} << 10;
  std::vector<Field> objects;
  size_t bytes = 0;
  const Listing listing = context_->List(resource, namespace_name);
  SpendOnSearch(listing.objects.size());
  for (const auto& stored : listing.objects) {
    bytes += stored->text.size();
    if (bytes > kMostBytes) {
      cut_short_.emplace(resource);
      break;
    }
    Budget::Spend(stored->text.size());
    objects.push_back(kept_.emplace_back(stored->Shared()).root());
  }
  return objects;
}

const Field& NamespaceView::namespace_object() {
  if (!namespace_object_) namespace_object_ = ClusterWide(kNamespaces, namespace_name_).object;
  return *namespace_object_;
}

std::string NamespaceView::Suggest(std::string_view resource, bool local, std::string_view name,
                                   std::string otherwise) const {
  constexpr size_t kMostNames = 200;
  const Listing listing = context_->List(resource, local ? namespace_name_ : std::string_view());
  SpendOnSearch(listing.objects.size());
  if (listing.objects.size() > kMostNames) return otherwise;
  std::vector<std::string_view> names;
  names.reserve(listing.objects.size());
  for (const auto& stored : listing.objects) names.emplace_back(stored->name);
  return SuggestClosest(name, names, std::move(otherwise));
}

void NamespaceView::ReportMissing(const Field& name, std::string_view kind, std::string_view resource, bool local,
                                  std::string_view outcome, Findings& out) {
  constexpr size_t kMostMissing = 20;
  if (missing_.size() == kMostMissing || !missing_.emplace(kind, name.text()).second) return;
  const std::string where = local ? fmt::format(" in namespace {}", namespace_name_) : "";
  std::string fix =
      fmt::format("create it, or pick one from `kubectl get {}{}{}`", resource.substr(0, resource.find('.')),
                  local ? " -n " : "", local ? namespace_name_ : "");
  out.Add(false, name,
          fmt::format("the {} {} does not exist{}, and {} until it does", kind, Show(name), where, outcome),
          Suggest(resource, local, name.text(), std::move(fix)));
}

}  // namespace jobgate::fit
