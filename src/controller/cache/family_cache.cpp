#include "controller/cache/family_cache.h"

#include <algorithm>

#include "diagnose/evidence_types.h"

namespace jobgate {
namespace {

// A namespace gets a quarter of it, which holds about 100,000 pods that are well.
constexpr size_t kMaxFamilyBytes = size_t{192} << 20;

std::vector<ServedKind> FamilyKinds(const Catalog& catalog) {
  std::vector<ServedKind> kinds;
  for (const StoredType& type : ScreeningTypes(catalog)) kinds.push_back({.type = type});
  return kinds;
}

}  // namespace

FamilyCache::FamilyCache(Client& client, const Catalog& catalog)
    : cache_([](const JobKey& /*key*/, bool /*marked*/) {}, kMaxFamilyBytes),
      feed_(client, cache_, FamilyKinds(catalog)),
      feeding_([this](const std::stop_token& stop) {
        feed_.Feed(ledger_);
        feed_.Run(stop);
      }) {}

Listing FamilyCache::List(std::string_view resource, std::string_view namespace_name) const {
  Listing listing = cache_.store().List(resource, namespace_name);
  if (listing.complete || resource == kEvents || !feed_.synced()) return listing;
  // A job has no child of a kind that the cluster has no CRD for.
  const auto is_it = [resource](const Cache::Table& table) { return table.served.type.resource() == resource; };
  listing.complete = std::ranges::none_of(cache_.Tables(), is_it);
  return listing;
}

}  // namespace jobgate
