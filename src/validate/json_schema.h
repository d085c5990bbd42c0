#pragma once

#include <memory>
#include <optional>

#include "document/json.h"
#include "document/path.h"

namespace jobgate {

// A JSON Schema (draft 7), judged by valijson. Patterns are RE2's: valijson's own use std::regex, which a long input
// crashes. Immutable, so threads may share it.
class JsonSchema {
 public:
  // Throws Failure, saying why, if `schema` is malformed or uses a keyword that is not supported.
  explicit JsonSchema(const Json& schema);
  ~JsonSchema();

  bool Accepts(const Json& value) const;
  // The field within `value` that first fails; nothing if it is accepted.
  std::optional<Path> FindFault(const Json& value) const;

 private:
  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace jobgate
