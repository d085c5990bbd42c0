#pragma once

#include <openssl/types.h>
#include <sys/types.h>

#include <chrono>
#include <span>
#include <string_view>

namespace jobgate {

using Deadline = std::chrono::steady_clock::time_point;

// The server's end of one TLS connection, for one thread at a time. Only Wait and Linger block.
class TlsConnection {
 public:
  // What Read and Write return in place of a count.
  static constexpr ssize_t kClosed = 0;
  static constexpr ssize_t kMustWait = -1;

  // Owns `socket`, which must be non-blocking.
  TlsConnection(int socket, SSL_CTX* context);
  ~TlsConnection();
  TlsConnection(const TlsConnection&) = delete;
  TlsConnection& operator=(const TlsConnection&) = delete;

  // Continues the handshake first, if that has not finished.
  ssize_t Read(std::span<char> buffer);
  // Writes all or nothing. After kMustWait, call it again with the same text.
  ssize_t Write(std::string_view text);
  // After kMustWait, this blocks until trying again may help. It returns false if the deadline came first.
  bool Wait(Deadline deadline) const;
  // Sends close_notify, and discards what the peer is still sending: closing on unread input would reset the
  // connection, and the peer might lose the reply.
  void Linger(Deadline deadline);

  int socket() const { return socket_; }
  bool wants_to_write() const { return wants_to_write_; }
  bool established() const;
  // Says whether OpenSSL holds input that Read has not yet returned. epoll does not see that input.
  bool has_pending_input() const;
  bool has_client_certificate() const;

 private:
  ssize_t Outcome(int result);

  int socket_;
  SSL* session_;
  bool wants_to_write_ = false;
  bool broken_ = false;
};

}  // namespace jobgate
