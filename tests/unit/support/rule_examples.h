#pragma once

#include "base/json.h"

namespace jobgate::test {

// Adds what a rule's example may leave out.
Json CompleteExample(Json object);

}  // namespace jobgate::test
