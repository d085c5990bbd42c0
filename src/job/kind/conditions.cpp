#include "job/kind/conditions.h"

#include "job/kind/lifecycle.h"

namespace jobgate {

Field TrueCondition(const Field& root, std::string_view type) {
  const Field conditions = root["status"]["conditions"];
  const Field condition = conditions.find("type", type);
  return condition["status"].text() == "True" ? condition : conditions.item(conditions.size());
}

JobState StateFromCondition(State state, const Field& condition) {
  std::string_view reason = condition["reason"].text();
  if (reason.empty() || reason.find(' ') != std::string_view::npos) reason = condition["type"].text();
  if (reason.empty()) reason = StateName(state);
  return {state, std::string(reason), std::string(condition["message"].text())};
}

bool HasOperatorCondition(const Field& root) {
  for (const Field condition : root["status"]["conditions"].items()) {
    if (condition["reason"].text() != kMarkedFailedReason) return true;
  }
  return false;
}

Json ConditionJson(const Condition& condition, const Field& stored, Time now) {
  const char* status = condition.status ? "True" : "False";
  const Field since = stored["lastTransitionTime"];
  return {{"type", condition.type},
          {"status", status},
          {"reason", condition.reason},
          {"message", condition.message},
          {"lastTransitionTime", since && stored["status"].text() == status ? since.ToJson() : Json(FormatTime(now))}};
}

void SetLastCondition(const Condition& condition, Time now, Edits& edits) {
  const Path path = {"status", "conditions"};
  Json written = ConditionJson(condition, Field(), now);
  Json conditions = Json::array();
  const Cell* found = edits.Find(path);
  const Json present = found != nullptr ? found->ToJson() : Json();
  if (present.is_array()) {
    for (const Json& other : present) {
      if (!other.is_object() || other.value("type", Json()) != condition.type) {
        conditions.push_back(other);
        continue;
      }
      // Fields that the operator added to it stay.
      written = other;
      written.update(ConditionJson(condition, Tree(other).root(), now));
    }
  }
  conditions.push_back(std::move(written));
  if (present != conditions) edits.Set(path, conditions);
}

}  // namespace jobgate
