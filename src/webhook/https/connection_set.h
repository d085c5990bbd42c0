#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "webhook/https/server_limits.h"
#include "webhook/https/tls_connection.h"
#include "webhook/https/worker_pool.h"

namespace jobgate {

// A server's open connections. One with nothing to read waits in epoll, and costs no thread.
//
// There are two lanes, each with its own epoll and threads. A connection starts in the probe lane, and is in the work
// lane while its latest request was a POST. So a probe, which comes on a new connection, never queues behind POSTs.
class ConnectionSet {
 public:
  enum class Lane { kProbe, kWork };

  // Serves what has arrived on a connection that waited in `lane`. Returns the lane in which it is to wait next, or
  // nothing to close it. `surplus` says that the connection came past the limit.
  using Serve = std::function<std::optional<Lane>(TlsConnection& connection, Lane lane, bool surplus,
                                                  WorkerPool::Iteration& iteration)>;

  ConnectionSet(const ServerLimits& limits, Serve serve);
  // Lets requests in progress finish, and closes the rest.
  ~ConnectionSet();

  // Owns `socket`, which must be non-blocking. If there is no room, it closes the socket and returns false.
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

  struct Queue {
    int epoll = -1;
    std::optional<WorkerPool> workers;
  };

  Queue& QueueOf(Lane lane) { return lane == Lane::kProbe ? probes_ : work_; }
  bool ServeNext(Lane lane, WorkerPool::Iteration& iteration);
  bool Park(Entry& entry, Lane lane, int operation);
  void Remove(Entry& entry);
  void HangUpExpired(Deadline now);
  void SweepUntilClosed();

  ServerLimits limits_;
  Serve serve_;
  int stop_event_;
  mutable std::mutex mutex_;
  std::condition_variable emptied_;
  std::list<Entry> entries_;
  bool closing_ = false;
  Queue probes_;
  Queue work_;
  std::thread sweeper_;
};

}  // namespace jobgate
