#pragma once

#include <httplib.h>

#include <array>

#include "webhook/https/tls_connection.h"
#include "webhook/https/worker_pool.h"

namespace jobgate {

// cpp-httplib reads requests from this and writes replies to it. Its own stream times each read, so a peer that sends a
// byte at a time can hold a thread for ever; this one has a deadline for the whole request and a bound on what may be
// read.
class RequestStream : public httplib::Stream {
 public:
  enum class Fault { kNone, kTimedOut, kOverAllowance };

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): clearing the buffer would cost every request.
  RequestStream(TlsConnection& connection, WorkerPool::Iteration& iteration)
      : connection_(&connection), iteration_(&iteration) {}

  // Reads without waiting, and returns as TlsConnection::Read does.
  ssize_t Fill();
  void BeginRequest(Deadline deadline) { deadline_ = deadline; }
  // From now on reading fails after `bytes` more.
  void Allow(size_t bytes) { allowance_ = bytes; }

  size_t allowance() const { return allowance_; }
  Deadline deadline() const { return deadline_; }
  Fault fault() const { return fault_; }
  void Yield() { iteration_->Yield(); }
  bool yielded() const { return iteration_->yielded(); }

  ssize_t read(char* data, size_t size) override;
  ssize_t write(const char* data, size_t size) override;
  bool is_readable() const override { return !unread_.empty() || connection_->has_pending_input(); }
  // read and write do the waiting.
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  socket_t socket() const override { return connection_->socket(); }
  // Nothing here uses these.
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  time_t duration() const override { return 0; }

 private:
  bool WaitForPeer();
  bool FillOrWait();

  TlsConnection* connection_;
  WorkerPool::Iteration* iteration_;
  Deadline deadline_;
  size_t allowance_ = 0;
  Fault fault_ = Fault::kNone;
  std::string_view unread_;
  std::array<char, 16384> buffer_;
};

}  // namespace jobgate
