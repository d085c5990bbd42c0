#pragma once

#include <string>
#include <vector>

#include "controller/cache/served_kind.h"
#include "engine/catalog.h"
#include "support/judge.h"

namespace jobgate::test {

inline const Kind& KindOfSample(const Json& object) {
  return *BuiltInCatalog().Find(object["apiVersion"].get<std::string>(), object["kind"].get<std::string>());
}

inline ServedKind ServedKindOf(const Json& object) {
  return {.kind = &KindOfSample(object), .type = {KindOfSample(object).info().type()}};
}

// An object, read as a job.
struct Sample {
  explicit Sample(Json value) : object(std::move(value)) {}

  Json object;
  const Kind& kind = KindOfSample(object);
  Tree tree{object};
  FakeContext context;
  Workload job = kind.Read(tree.root(), "default", context);
};

}  // namespace jobgate::test
