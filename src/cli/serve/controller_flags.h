#pragma once

#include "engine/review.h"

namespace CLI {
class App;
}

namespace jobgate {

// --controller-user and --trainer-user, which fill in settings.controller_users.
void AddControllerUserFlags(CLI::App& command, Settings& settings);

}  // namespace jobgate
