#pragma once

#include "base/json.h"

namespace jobgate {

// The one right way to mend a field, for `lint --fix`.
struct FieldEdit {
  enum class Action {
    kSet,     // Give the field the scalar `to`. A missing field is added.
    kRename,  // Change its key from `from` to `to`.
    kQuote,   // Make a string of it, exactly as it is written: 3.10 becomes "3.10".
  };

  Action action = Action::kSet;
  // What the rule saw. A file that holds something else there, as when the value is a default, is left alone.
  Json from;
  Json to;
};

}  // namespace jobgate
