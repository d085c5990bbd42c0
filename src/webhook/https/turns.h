#pragma once

#include <condition_variable>
#include <cstddef>
#include <list>
#include <mutex>
#include <string>
#include <string_view>

#include "webhook/https/tls_connection.h"

namespace jobgate {

// The right to run, for one request at a time. Tenants take turns, so a tenant's first request waits for at most one of
// each other tenant's, however many those have sent. Threads may share it.
class Turns {
 public:
  // Bounds what one tenant may have waiting, so that it cannot fill the server. Its first request may always wait.
  struct Limits {
    size_t requests = 0;
    size_t bytes = 0;
    size_t shares_alone = 1;  // It may have so many times as much while no other tenant wants a turn.
  };

  explicit Turns(Limits limits) : limits_(limits) {}

  // One request's turn, which passes to the next when it is destroyed.
  class Turn {
   public:
    explicit Turn(Turns& turns) : turns_(&turns) {}
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    // Returns false if the turn has not come by the deadline, or the tenant has too much waiting. With no deadline it
    // does not wait.
    bool Take(std::string_view tenant, size_t bytes, Deadline deadline = {});

   private:
    friend class Turns;
    Turns* turns_;
    bool taken_ = false;
    std::condition_variable given_;
  };

  size_t waiting() const;

 private:
  struct Line {
    std::string tenant;
    std::list<Turn*> waiting;
    size_t bytes = 0;
  };

  const Limits limits_;
  mutable std::mutex mutex_;
  std::list<Line> lines_;  // In the order of their turns. The first is that of the request that runs.
};

}  // namespace jobgate
