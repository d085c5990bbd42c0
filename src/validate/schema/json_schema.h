#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/json.h"
#include "document/path.h"

namespace jobgate {

// A JSON Schema (draft 7), judged by valijson. Patterns are RE2's: valijson's own use std::regex, which a long input
// crashes. Immutable, so threads may share it.
class JsonSchema {
 public:
  struct Fault {
    Path path;           // Within the value.
    std::string detail;  // Tells it from another fault at that path. Not for people.
  };

  // Throws Failure, saying why, if `schema` is malformed or uses a keyword that is not supported.
  explicit JsonSchema(const Json& schema);
  ~JsonSchema();

  bool Accepts(const Json& value) const;
  // Returns every way in which `value` fails, and none if it is accepted.
  std::vector<Fault> FindFaults(const Json& value) const;

 private:
  struct Compiled;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace jobgate
