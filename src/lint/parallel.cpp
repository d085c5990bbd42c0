#include <sched.h>

#include <algorithm>
#include <condition_variable>
#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "base/failure.h"
#include "base/text.h"
#include "lint/input/file_context.h"
#include "lint/linter.h"

namespace jobgate {
namespace {

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

// Hands out files to any number of threads, and delivers their results in order.
class OrderedRun {
 public:
  using OnFile = std::function<void(std::vector<Result>&)>;

  OrderedRun(const Inputs& inputs, const LintOptions& options, const OnFile& on_file)
      : files_(inputs.files),
        options_(options),
        on_file_(on_file),
        index_(files_, options.namespace_name, *options.settings.catalog),
        troubles_(inputs.troubles) {}

  void Work() {
    // Running only so far ahead of a slow file keeps memory flat.
    constexpr size_t kMostAhead = 256;
    std::unique_lock lock(mutex_);
    while (true) {
      delivered_more_.wait(lock, [&] { return started_ - delivered_ < kMostAhead; });
      if (started_ == files_.size()) return;
      const size_t index = started_++;
      lock.unlock();
      Outcome outcome = Lint(files_[index]);
      lock.lock();
      waiting_.emplace(index, std::move(outcome));
      Deliver();
    }
  }

  std::vector<std::string> TakeTroubles() { return std::move(troubles_); }

 private:
  struct Outcome {
    std::vector<Result> results;
    std::string trouble;
  };

  Outcome Lint(const Input& file) const {
    try {
      return {.results = LintFile(file, options_, options_.cluster ? *options_.cluster : clock_, &index_)};
    } catch (const Failure& failure) {
      return {.trouble = failure.what()};
    } catch (const std::exception& error) {
      return {.trouble =
                  fmt::format("failed on {}, which is a fault in jobgate: {}", Printable(file.name()), error.what())};
    }
  }

  void Deliver() {
    for (; !waiting_.empty() && waiting_.begin()->first == delivered_; ++delivered_) {
      Outcome& outcome = waiting_.begin()->second;
      if (!outcome.trouble.empty()) troubles_.push_back(outcome.trouble);
      for (const Result& result : outcome.results) {
        if (!result.unapplied.empty() && unapplied_.insert(result.unapplied).second)
          troubles_.push_back(result.unapplied);
      }
      on_file_(outcome.results);
      waiting_.erase(waiting_.begin());
    }
    delivered_more_.notify_all();
  }

  const std::vector<Input>& files_;
  const LintOptions& options_;
  const OnFile& on_file_;
  const EmptyContext clock_;
  FileIndex index_;

  std::mutex mutex_;
  std::condition_variable delivered_more_;
  size_t started_ = 0;
  size_t delivered_ = 0;
  std::map<size_t, Outcome> waiting_;
  std::vector<std::string> troubles_;
  std::set<std::string> unapplied_;
};

}  // namespace

std::vector<std::string> LintFiles(const Inputs& inputs, const LintOptions& options,
                                   const std::function<void(std::vector<Result>&)>& on_file) {
  OrderedRun run(inputs, options, on_file);
  {
    std::vector<std::jthread> helpers;
    for (size_t i = 1; i < std::min(UsableCores(), inputs.files.size()); ++i) helpers.emplace_back([&] { run.Work(); });
    run.Work();
  }
  return run.TakeTroubles();
}

}  // namespace jobgate
