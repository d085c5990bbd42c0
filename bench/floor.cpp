// The floor of the benchmark: jobgate's HTTPS server with a handler that judges nothing.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "base/file.h"
#include "webhook/https/server.h"

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: floor PORT CERTIFICATE KEY\n", stderr);
    return 2;
  }
  using namespace jobgate;
  TlsIdentity identity;
  identity.Use({ReadFile(argv[2]), ReadFile(argv[3])});
  // The API server writes the request's uid before any object's.
  const auto allow = [](const HttpRequest& request) {
    const std::string_view uid = request.body.substr(std::min(request.body.find("\"uid\""), request.body.size()));
    return Reply{.content_type = "application/json",
                 .body = R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":true,)" +
                         std::string(uid.substr(0, uid.find(','))) + "}}"};
  };
  const HttpsServer server({.port = std::stoi(argv[1])}, identity,
                           {{Route::Method::kPost, "/validate", allow}, {Route::Method::kPost, "/mutate", allow}});
  pause();
}
