#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "https/server_limits.h"
#include "https/tls_connection.h"
#include "https/worker_pool.h"

namespace jobgate {

// A server's open connections. One with nothing to read waits in epoll, and costs no thread.
class ConnectionSet {
 public:
  // Serves what has arrived on a connection, and returns whether to keep it. `surplus`: it came past the limit.
  using Serve = std::function<bool(TlsConnection& connection, bool surplus, WorkerPool::Iteration& turn)>;

  ConnectionSet(const ServerLimits& limits, Serve serve);
  // Lets requests in progress finish, and closes the rest.
  ~ConnectionSet();

  // Owns `socket`, which must be non-blocking. False if there was no room, and it is closed.
  bool Add(int socket, SSL_CTX* context);
  size_t size() const;

 private:
  struct Entry {
    Entry(int socket, SSL_CTX* context) : connection(socket, context) {}
    std::mutex serving;  // Hands the entry from one worker to the next.
    TlsConnection connection;
    std::list<Entry>::iterator self;
    bool surplus = false;
    Deadline first_deadline;
    std::atomic<Deadline> expires{Deadline::max()};  // The maximum while a worker has it.
  };

  bool ServeNext(WorkerPool::Iteration& turn);
  bool Park(Entry& entry, int operation);
  void Remove(Entry& entry);
  void HangUpExpired(Deadline now);
  void SweepUntilClosed();

  ServerLimits limits_;
  Serve serve_;
  int epoll_;
  int stop_event_;
  mutable std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<Entry> entries_;
  bool closing_ = false;
  std::optional<WorkerPool> workers_;
  std::thread sweeper_;
};

}  // namespace jobgate
