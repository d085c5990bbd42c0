#include "webhook/serving.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <fstream>

namespace jobgate::test {

RawClient::RawClient(int port, const KeyPair* client_certificate) : session_(SSL_new(context_.get())) {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  // So that a server that hangs fails the test rather than the run.
  const timeval patience{.tv_sec = 30, .tv_usec = 0};
  setsockopt(descriptor, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  BIO* transport = BIO_new_socket(descriptor, BIO_CLOSE);
  SSL_set_bio(session_.get(), transport, transport);
  if (client_certificate != nullptr) {
    SSL_use_certificate(session_.get(), ReadCertificates(client_certificate->certificate).at(0).get());
    SSL_use_PrivateKey(session_.get(), ReadPrivateKey(client_certificate->key).get());
  }
  const sockaddr_in address{AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  connected_ = connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
               SSL_connect(session_.get()) == 1;
  ERR_clear_error();
}

void RawClient::Send(std::string_view bytes) {
  SSL_write(session_.get(), bytes.data(), static_cast<int>(bytes.size()));
  ERR_clear_error();
}

bool RawClient::ReadMore() {
  std::array<char, 4096> buffer{};
  errno = 0;
  const int count = SSL_read(session_.get(), buffer.data(), buffer.size());
  if (count <= 0 && errno == EAGAIN) throw std::runtime_error("the server neither answered nor hung up");
  ERR_clear_error();
  if (count > 0) received_.append(buffer.data(), static_cast<size_t>(count));
  return count > 0;
}

RawReply RawClient::Receive() {
  while (received_.find("\r\n\r\n") == std::string::npos) {
    if (!ReadMore()) return {};
  }
  RawReply reply{.head = received_.substr(0, received_.find("\r\n\r\n") + 4)};
  const std::string_view label = "Content-Length: ";
  const size_t at = reply.head.find(label);
  const size_t length = at == std::string::npos ? 0 : std::stoul(reply.head.substr(at + label.size()));
  while (received_.size() < reply.head.size() + length) {
    if (!ReadMore()) return {};
  }
  reply.status = std::stoi(reply.head.substr(reply.head.find(' ')));
  reply.body = received_.substr(reply.head.size(), length);
  received_.erase(0, reply.head.size() + length);
  return reply;
}

RawReply RawClient::Exchange(std::string_view bytes) {
  Send(bytes);
  return Receive();
}

bool RawClient::AwaitClose() { return received_.empty() && !ReadMore(); }

Time RawClient::CertificateExpiry() const {
  return ReadAsn1Time(X509_get0_notAfter(SSL_get0_peer_certificate(session_.get())));
}

std::string PostRequest(std::string_view path, std::string_view body, std::string_view headers) {
  return fmt::format("POST {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", path, headers, body.size(), body);
}

std::string GetRequest(std::string_view path) { return fmt::format("GET {} HTTP/1.1\r\n\r\n", path); }

KeyPair CertificateUntil(Time until) {
  const Validity validity{CurrentTime() - std::chrono::hours(1), until};
  return MakeServingCertificate(MakeAuthority(validity), {"localhost"}, validity);
}

ServingFolder::ServingFolder() {
  std::string name = std::filesystem::temp_directory_path() / "jobgate-serving-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

std::string ServingFolder::Write(const std::string& name, std::string_view text) const {
  std::ofstream(path_ / name) << text;
  return path_ / name;
}

}  // namespace jobgate::test
