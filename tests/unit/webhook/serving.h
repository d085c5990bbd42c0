#pragma once

#include <openssl/ssl.h>

#include <filesystem>
#include <string>
#include <string_view>

#include "base/openssl.h"
#include "webhook/certificates/certificate.h"

namespace jobgate::test {

struct RawReply {
  int status = 0;  // 0 if the connection ended first.
  std::string head;
  std::string body;
};

// A TLS connection to a loopback port, which sends exactly the bytes that it is given.
class RawClient {
 public:
  explicit RawClient(int port, const KeyPair* client_certificate = nullptr);

  bool connected() const { return connected_; }
  void Send(std::string_view bytes);
  RawReply Receive();
  RawReply Exchange(std::string_view bytes);
  // Blocks until the server hangs up or sends something.
  bool AwaitClose();
  Time CertificateExpiry() const;

 private:
  bool ReadMore();

  OpenSslPtr<SSL_CTX, SSL_CTX_free> context_{SSL_CTX_new(TLS_client_method())};
  OpenSslPtr<SSL, SSL_free> session_;
  bool connected_ = false;
  std::string received_;
};

// `headers` are whole lines.
std::string PostRequest(std::string_view path, std::string_view body, std::string_view headers = "");
std::string GetRequest(std::string_view path);

// For localhost, from a CA of its own. Tests tell two apart by their expiry.
KeyPair CertificateUntil(Time until);

class ServingFolder {
 public:
  ServingFolder();
  ~ServingFolder() { std::filesystem::remove_all(path_); }
  ServingFolder(const ServingFolder&) = delete;
  ServingFolder& operator=(const ServingFolder&) = delete;

  // Returns the file's path.
  std::string Write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

}  // namespace jobgate::test
