#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "base/failure.h"
#include "base/text.h"
#include "cli/common/flags.h"
#include "engine/controller_writes.h"
#include "engine/review.h"

namespace jobgate {
namespace {

// `jobgate kinds` does not list the queue systems' controllers.
std::vector<std::string> QueueControllers() {
  std::vector<std::string> names;
  for (const ControllerInfo* controller : KnownControllers(Catalog({}))) names.emplace_back(controller->name);
  return names;
}

void ReadControllerUser(std::string_view pair, Settings& settings) {
  const size_t equals = pair.find('=');
  if (equals == std::string_view::npos || equals + 1 == pair.size()) {
    throw Failure(
        fmt::format("--controller-user is {0}; write CONTROLLER=USER, such as {1}=system:serviceaccount:queues:{1}",
                    Quote(pair), QueueControllers().front()));
  }
  std::vector<std::string_view> names;
  for (const ControllerInfo* controller : KnownControllers(*settings.catalog)) names.push_back(controller->name);
  const std::string_view name = pair.substr(0, equals);
  if (!Contains(names, name)) {
    throw Failure(fmt::format("--controller-user names the controller {}; {}", Quote(name), SuggestOneOf(name, names)));
  }
  settings.controller_users[std::string(name)].emplace_back(pair.substr(equals + 1));
}

}  // namespace

void AddControllerUserFlag(CLI::App& command, Settings& settings) {
  const auto read_pairs = [&settings](const std::vector<std::string>& pairs) {
    for (const std::string& pair : pairs) ReadControllerUser(pair, settings);
  };
  command
      .add_option_function<std::vector<std::string>>(
          "--controller-user", read_pairs,
          fmt::format("The account of a controller ({} or one that `jobgate kinds` lists), in place of its usual ones; "
                      "may be repeated",
                      Join(QueueControllers(), ", ")))
      ->type_name("CONTROLLER=USER")
      ->allow_extra_args(false);
}

}  // namespace jobgate
