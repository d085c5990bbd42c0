#include "kinds/volcano/policies.h"

namespace jobgate::volcano {

std::vector<Field> EventsOf(const Field& policy) {
  std::vector<Field> events;
  if (policy["event"]) events.push_back(policy["event"]);
  for (const Field event : policy["events"].items()) events.push_back(event);
  return events;
}

Field PolicyFor(const Field& policies, std::string_view event) {
  for (const Field policy : policies.items()) {
    for (const Field& listed : EventsOf(policy)) {
      if (listed.text() == event || listed.text() == "*") return policy;
    }
  }
  return {};
}

}  // namespace jobgate::volcano
