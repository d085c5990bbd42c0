#include "kube/client/credentials.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <optional>
#include <system_error>

#include "base/failure.h"
#include "base/text.h"

namespace jobgate {
namespace {

constexpr size_t kMaxProgramOutput = size_t{1} << 20;
constexpr int kProgramPollMillis = 20;

std::vector<char*> NullTerminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> EnvironmentWith(const std::map<std::string, std::string>& extra) {
  std::vector<std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string variable = *entry;
    if (!extra.contains(variable.substr(0, variable.find('=')))) variables.push_back(variable);
  }
  for (const auto& [name, value] : extra) variables.push_back(fmt::format("{}={}", name, value));
  return variables;
}

// Returns 0, or an errno.
int SpawnWithOutput(pid_t& pid, std::vector<std::string>& command, std::vector<std::string>& environment,
                    bool interactive, int output) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!interactive) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // A server blocks and ignores signals, and a child would inherit that.
  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = posix_spawnp(&pid, command.front().c_str(), &files, &attributes, NullTerminated(command).data(),
                                 NullTerminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

class ChildProcess {
 public:
  ChildProcess(std::vector<std::string>& command, std::vector<std::string> environment, bool interactive) {
    std::array<int, 2> ends{};
    int error = pipe2(ends.data(), O_CLOEXEC) == 0 ? 0 : errno;
    if (error == 0) {
      error = SpawnWithOutput(pid_, command, environment, interactive, ends[1]);
      close(ends[1]);
      if (error != 0) close(ends[0]);
    }
    if (error != 0) {
      throw Failure(fmt::format("cannot run {}: {}", Quote(command.front()), std::generic_category().message(error)));
    }
    output_ = ends[0];
  }
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() {
    if (output_ >= 0) close(output_);
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
  }

  // Waits a moment for output. Once that has ended and the program too, says whether it succeeded.
  std::optional<bool> Advance(std::string& printed) {
    pollfd readable{.fd = output_, .events = POLLIN};
    if (poll(&readable, 1, kProgramPollMillis) > 0) ReadSome(printed);
    int status = 0;
    if (output_ >= 0 || waitpid(pid_, &status, WNOHANG) == 0) return std::nullopt;
    pid_ = 0;
    return status == 0;
  }

 private:
  void ReadSome(std::string& printed) {
    std::array<char, 4096> buffer{};
    const ssize_t size = read(output_, buffer.data(), buffer.size());
    if (size > 0) printed.append(buffer.data(), size);
    if (size != 0) return;
    close(output_);
    output_ = -1;
  }

  pid_t pid_ = 0;
  int output_ = -1;
};

}  // namespace

std::string RunProgram(std::vector<std::string> command, const std::map<std::string, std::string>& extra_env,
                       bool interactive, std::chrono::seconds limit, const std::stop_token& stop) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  const std::string name = Quote(command.front());
  ChildProcess child(command, EnvironmentWith(extra_env), interactive);
  std::string printed;
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline) {
    const std::optional<bool> succeeded = child.Advance(printed);
    if (succeeded == true) return printed;
    if (succeeded == false) throw Failure(name + " failed");
    if (printed.size() > kMaxProgramOutput) throw Failure(name + " printed too much");
  }
  throw Failure(name + " did not finish in time");
}

}  // namespace jobgate
