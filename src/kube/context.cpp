#include "kube/context.h"

#include <atomic>
#include <mutex>

namespace jobgate {
namespace {

// This bounds the shared documents of the whole process. Past it, an object is read anew each time, which is only
// slower.
constexpr size_t kMostSharedBytes = size_t{24} << 20;
constexpr size_t kLargestSharedText = size_t{64} << 10;

std::atomic<size_t> shared_bytes = 0;
std::mutex shared_mutex;

// Gives the room back when the last reader lets go.
struct SharedDocument {
  SharedDocument(Document read, size_t size) : document(std::move(read)), bytes(size) { shared_bytes += bytes; }
  SharedDocument(const SharedDocument&) = delete;
  ~SharedDocument() { shared_bytes -= bytes; }

  Document document;
  size_t bytes;
};

}  // namespace

Document StoredObject::Shared() const {
  if (const std::lock_guard lock(shared_mutex); shared) return shared;
  Document read = Read();
  const size_t bytes = Footprint(*read) + 2 * text.size();
  if (text.size() > kLargestSharedText || shared_bytes + bytes > kMostSharedBytes) return read;
  const Document kept(std::make_shared<SharedDocument>(read, bytes), read.get());
  const std::lock_guard lock(shared_mutex);
  return shared = kept;
}

}  // namespace jobgate
