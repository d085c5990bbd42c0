#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "engine/catalog.h"

namespace jobgate {

struct FoundJob {
  const Kind* kind = nullptr;
  std::string namespace_name;
  Document object;
};

// The job that "NAME" or "KIND/NAME" means. KIND is spelt in any way that kubectl takes. Of a job and its child of the
// same name it is the job. An empty `namespace_name` means any.
//
// Throws Failure, with what was probably meant, if there is no such job or there are several.
FoundJob FindJob(const Context& cluster, const Catalog& catalog, const std::string& namespace_name,
                 std::string_view reference);

}  // namespace jobgate
