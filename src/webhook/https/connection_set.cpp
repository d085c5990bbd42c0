#include "webhook/https/connection_set.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "base/failure.h"

namespace jobgate {
namespace {

constexpr std::chrono::milliseconds kSweepInterval{250};
constexpr std::chrono::milliseconds kSurplusTimeout{2000};

constexpr size_t kProbeThreads = 2;

size_t WorkThreads() { return std::clamp(std::thread::hardware_concurrency(), 2U, 8U); }

}  // namespace

ConnectionSet::ConnectionSet(const ServerLimits& limits, Serve serve)
    : limits_(limits), serve_(std::move(serve)), stop_event_(eventfd(0, EFD_CLOEXEC)) {
  epoll_event stop{.events = EPOLLIN, .data = {.ptr = nullptr}};
  for (Queue* queue : {&probes_, &work_}) {
    queue->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(queue->epoll, EPOLL_CTL_ADD, stop_event_, &stop) != 0)
      throw Failure("cannot watch connections with epoll");
  }
  probes_.workers.emplace(kProbeThreads, std::bind_front(&ConnectionSet::ServeNext, this, Lane::kProbe));
  work_.workers.emplace(WorkThreads(), std::bind_front(&ConnectionSet::ServeNext, this, Lane::kWork));
  sweeper_ = std::thread([this] { SweepUntilClosed(); });
}

ConnectionSet::~ConnectionSet() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  emptied_.notify_all();
  sweeper_.join();
  eventfd_write(stop_event_, 1);
  for (Queue* queue : {&probes_, &work_}) {
    queue->workers.reset();
    close(queue->epoll);
  }
  close(stop_event_);
}

bool ConnectionSet::Add(int socket, SSL_CTX* context) {
  if (size() >= limits_.connections + limits_.surplus_connections) {
    close(socket);
    return false;
  }
  // An entry's lock comes before the set's, since a handler may ask for size().
  std::list<Entry> added;
  Entry& entry = added.emplace_front(socket, context);
  std::unique_lock serving(entry.serving);
  const std::lock_guard lock(mutex_);
  entries_.splice(entries_.begin(), added);
  entry.self = entries_.begin();
  entry.surplus = entries_.size() > limits_.connections;
  entry.first_deadline = std::chrono::steady_clock::now() + (entry.surplus ? kSurplusTimeout : limits_.request_timeout);
  if (Park(entry, Lane::kProbe, EPOLL_CTL_ADD)) return true;
  serving.unlock();
  entries_.pop_front();
  return false;
}

size_t ConnectionSet::size() const {
  const std::lock_guard lock(mutex_);
  return entries_.size();
}

bool ConnectionSet::ServeNext(Lane lane, WorkerPool::Iteration& iteration) {
  epoll_event event{};
  if (epoll_wait(QueueOf(lane).epoll, &event, 1, -1) != 1) return true;
  if (event.data.ptr == nullptr) return false;
  Entry& entry = *static_cast<Entry*>(event.data.ptr);
  std::unique_lock serving(entry.serving);
  entry.expires = Deadline::max();
  if (const std::optional<Lane> next = serve_(entry.connection, lane, entry.surplus, iteration)) {
    if (*next != lane) epoll_ctl(QueueOf(lane).epoll, EPOLL_CTL_DEL, entry.connection.socket(), nullptr);
    if (Park(entry, *next, *next == lane ? EPOLL_CTL_MOD : EPOLL_CTL_ADD)) return true;
  }
  serving.unlock();
  Remove(entry);
  return true;
}

bool ConnectionSet::Park(Entry& entry, Lane lane, int operation) {
  const bool may_idle = entry.connection.established() && !entry.surplus;
  entry.expires = may_idle ? std::chrono::steady_clock::now() + limits_.idle_timeout : entry.first_deadline;
  epoll_event event{.events = EPOLLONESHOT | (entry.connection.wants_to_write() ? EPOLLOUT : EPOLLIN),
                    .data = {.ptr = &entry}};
  return epoll_ctl(QueueOf(lane).epoll, operation, entry.connection.socket(), &event) == 0;
}

void ConnectionSet::Remove(Entry& entry) {
  std::list<Entry> removed;  // Closed once the lock is released.
  const std::lock_guard lock(mutex_);
  removed.splice(removed.end(), entries_, entry.self);
  if (closing_ && entries_.empty()) emptied_.notify_all();
}

// Only a worker frees an entry. Shutting its socket wakes one, which finds the end of input.
void ConnectionSet::HangUpExpired(Deadline now) {
  for (const Entry& entry : entries_) {
    if (entry.expires.load() < now) shutdown(entry.connection.socket(), SHUT_RDWR);
  }
}

void ConnectionSet::SweepUntilClosed() {
  std::unique_lock lock(mutex_);
  while (!emptied_.wait_for(lock, kSweepInterval, [&] { return closing_; })) {
    HangUpExpired(std::chrono::steady_clock::now());
  }
  // The first wait gives a connection that was only just accepted the time to send its request.
  while (!emptied_.wait_for(lock, kSweepInterval, [&] { return entries_.empty(); })) HangUpExpired(Deadline::max());
}

}  // namespace jobgate
