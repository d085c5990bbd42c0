#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include "lint/inputs.h"
#include "workload/context.h"

namespace jobgate {

// The runtimes and queues in some files. It reads them at the first question, which most runs never ask.
// What they lack is unknown, never absent: it may be in the cluster.
class FileContext : public Context {
 public:
  // Borrows `files` and `outer`, which is asked for what they lack and for the time.
  FileContext(std::span<const Input> files, std::string default_namespace, const Context& outer)
      : files_(files), default_namespace_(std::move(default_namespace)), outer_(outer) {}

  Lookup Find(const ObjectKey& key) const override;
  Time Now() const override { return outer_.Now(); }

 private:
  void Index(const Input& file) const;

  std::span<const Input> files_;
  std::string default_namespace_;
  const Context& outer_;
  mutable std::once_flag indexed_;
  mutable std::map<std::string, std::shared_ptr<const Json>> objects_;
};

}  // namespace jobgate
