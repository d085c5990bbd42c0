// The floor of the benchmark: jobgate's HTTPS server with a handler that does nothing.
#include <unistd.h>

#include <cstdio>
#include <string>

#include "document/file.h"
#include "https/server.h"

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: floor PORT CERTIFICATE KEY\n", stderr);
    return 2;
  }
  using namespace jobgate;
  TlsIdentity identity;
  identity.Use({ReadFile(argv[2]), ReadFile(argv[3])});
  const auto nothing = [](const HttpRequest& /*request*/) {
    return Reply{.content_type = "application/json", .body = "{}"};
  };
  const HttpsServer server({.port = std::stoi(argv[1])}, identity, {{Route::Method::kPost, "/validate", nothing}});
  pause();
}
