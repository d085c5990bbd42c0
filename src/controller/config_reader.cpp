#include "controller/config_reader.h"

#include "base/failure.h"
#include "base/text.h"
#include "kube/store/cluster_types.h"

namespace jobgate {

ConfigReader::ConfigReader(const Context& outer, Client& client)
    : ForwardingContext(outer), live_(client, {NamedOnlyTypes().begin(), NamedOnlyTypes().end()}) {}

Lookup ConfigReader::Fetch(const ObjectKey& key) const {
  // Each pod may name another, and a tenant can write the Events that do.
  constexpr size_t kMostNames = 4;
  if (!Contains({kSecrets, kConfigMaps}, key.resource)) return ForwardingContext::Fetch(key);
  std::string name = fmt::format("{}/{}", key.resource, key.name);
  if (has_failed_ || (asked_.size() >= kMostNames && !asked_.contains(name))) return {};
  asked_.insert(std::move(name));
  try {
    return live_.Find(key);
  } catch (const Failure&) {
    has_failed_ = true;
    return {};
  }
}

}  // namespace jobgate
