#include "kinds/volcano/policies.h"

namespace jobgate::volcano {

std::vector<Node> EventsOf(const Node& policy) {
  std::vector<Node> events;
  if (policy["event"]) events.push_back(policy["event"]);
  for (const Node event : policy["events"].items()) events.push_back(event);
  return events;
}

Node PolicyFor(const Node& policies, std::string_view event) {
  for (const Node policy : policies.items()) {
    for (const Node& listed : EventsOf(policy)) {
      if (listed.text() == event || listed.text() == "*") return policy;
    }
  }
  return {};
}

}  // namespace jobgate::volcano
