#include "webhook/https/tls_connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace jobgate {

TlsConnection::TlsConnection(int socket, SSL_CTX* context) : socket_(socket), session_(SSL_new(context)) {
  if (session_ == nullptr || SSL_set_fd(session_, socket) != 1) {
    broken_ = true;
    return;
  }
  SSL_set_accept_state(session_);
}

TlsConnection::~TlsConnection() {
  if (established()) SSL_shutdown(session_);
  SSL_free(session_);
  ERR_clear_error();
  close(socket_);
}

ssize_t TlsConnection::Read(std::span<char> buffer) {
  if (broken_) return kClosed;
  const ssize_t count = Outcome(SSL_read(session_, buffer.data(), static_cast<int>(buffer.size())));
  if (count == kMustWait) {
    // A client without TCP_NODELAY holds back the rest until what it sent is acknowledged, which would take 40 ms.
    const int on = 1;
    setsockopt(socket_, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  }
  return count;
}

ssize_t TlsConnection::Write(std::string_view text) {
  return broken_ ? kClosed : Outcome(SSL_write(session_, text.data(), static_cast<int>(text.size())));
}

ssize_t TlsConnection::Outcome(int result) {
  wants_to_write_ = false;
  if (result > 0) return result;
  const int error = SSL_get_error(session_, result);
  // An error left on this thread's queue would be blamed on the next connection that it serves.
  ERR_clear_error();
  wants_to_write_ = error == SSL_ERROR_WANT_WRITE;
  if (wants_to_write_ || error == SSL_ERROR_WANT_READ) return kMustWait;
  broken_ = error != SSL_ERROR_ZERO_RETURN;
  return kClosed;
}

bool TlsConnection::Wait(Deadline deadline) const {
  pollfd watched{.fd = socket_, .events = static_cast<int16_t>(wants_to_write_ ? POLLOUT : POLLIN)};
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return false;
    const int ready = poll(&watched, 1, static_cast<int>(left.count()));
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

void TlsConnection::Linger(Deadline deadline) {
  if (!established()) return;
  SSL_shutdown(session_);
  ERR_clear_error();
  shutdown(socket_, SHUT_WR);
  broken_ = true;
  wants_to_write_ = false;
  std::array<char, 16384> discarded{};
  while (Wait(deadline) && recv(socket_, discarded.data(), discarded.size(), 0) > 0) {
  }
}

bool TlsConnection::established() const { return !broken_ && SSL_is_init_finished(session_) == 1; }

bool TlsConnection::has_pending_input() const { return !broken_ && SSL_has_pending(session_) == 1; }

// A certificate that failed verification would have ended the handshake, so any certificate here is trusted.
bool TlsConnection::has_client_certificate() const { return SSL_get0_peer_certificate(session_) != nullptr; }

}  // namespace jobgate
