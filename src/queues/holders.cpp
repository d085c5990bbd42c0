#include "queues/holders.h"

#include <algorithm>

#include "base/text.h"
#include "kube/owner.h"

namespace jobgate {

QuotaHolder QuotaHolder::Of(const Field& group) {
  const Owner owner = OwnerOf(group);
  return {.namespace_name = std::string(group["metadata"]["namespace"].text()),
          .name = owner ? fmt::format("{}/{}", owner.kind, owner.name)
                        : fmt::format("{}/{}", group["kind"].text(), group["metadata"]["name"].text())};
}

std::string HolderAudience::NameOf(const QuotaHolder& holder) const {
  const bool is_own = holder.namespace_name == own_namespace;
  if (!is_own && !may_name_others) return "a job of another namespace";
  const std::string name = Printable(Shorten(holder.name, 100));
  return is_own ? name : fmt::format("{} in {}", name, Printable(holder.namespace_name));
}

std::string WordHolders(std::vector<QuotaHolder> holders, int64_t unseen, std::string_view resource,
                        const HolderAudience& audience) {
  constexpr size_t kMostNamed = 3;
  std::map<std::pair<std::string, std::string>, Quantity> by_job;
  for (const QuotaHolder& holder : holders) {
    Quantity& sum = by_job[{holder.namespace_name, holder.name}];
    sum = sum + holder.amount;
  }
  holders.clear();
  for (const auto& [job, amount] : by_job) {
    if (audience.may_name_others || job.first == audience.own_namespace) {
      holders.push_back({job.first, job.second, amount});
    } else {
      ++unseen;
    }
  }
  std::ranges::stable_sort(holders, std::greater(), &QuotaHolder::amount);
  std::vector<std::string> parts;
  for (const QuotaHolder& holder : std::span(holders).first(std::min(holders.size(), kMostNamed))) {
    parts.push_back(audience.NameOf(holder));
    if (holder.amount > Quantity()) parts.back() += fmt::format(" ({})", Measure(holder.amount, resource));
  }
  if (holders.size() > kMostNamed) parts.push_back(fmt::format("{} more", holders.size() - kMostNamed));
  if (unseen > 0)
    parts.push_back(unseen == 1 ? "1 job of another namespace" : fmt::format("{} jobs of other namespaces", unseen));
  return ListOf(std::vector<std::string_view>(parts.begin(), parts.end()), "and");
}

std::shared_ptr<const Digest> GangsByQueue::MakeWith(Reader read, const Listing& listing) {
  const auto digest = std::make_shared<GangsByQueue>();
  digest->complete = listing.complete;
  for (const auto& stored : listing.objects) {
    const Tree tree(stored->Read());
    const Field group = tree.root();
    if (std::optional<ResourceList> held = read(group)) {
      digest->gangs[std::string(group["spec"]["queue"].text())].push_back(
          {QuotaHolder::Of(group), std::string(group["metadata"]["uid"].text()), *std::move(held)});
    }
  }
  return digest;
}

std::vector<QuotaHolder> GangsByQueue::HoldersOf(const std::vector<std::string>& queues, std::string_view resource,
                                                 std::string_view own_uid) const {
  std::vector<QuotaHolder> holders;
  for (const std::string& queue : queues) {
    const auto found = gangs.find(queue);
    if (found == gangs.end()) continue;
    for (const Gang& gang : found->second) {
      if (gang.uid == own_uid || (!resource.empty() && !gang.held.empty() && gang.held[resource] == Quantity()))
        continue;
      holders.push_back(gang.holder);
      holders.back().amount = gang.held[resource];
    }
  }
  return holders;
}

}  // namespace jobgate
