#pragma once

#include <string>
#include <string_view>

namespace jobgate {

// The `request.namespace` of an AdmissionReview, or nothing. The API server writes it before the objects, and the rest
// of the body is not read, so a request that has yet to get its turn can afford this.
std::string NamespaceOfReview(std::string_view body);

}  // namespace jobgate
