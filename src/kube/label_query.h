#pragma once

#include <string_view>

#include "document/cell.h"

namespace jobgate {

// Turns what `kubectl get -l` takes, such as "team=speech,tier notin (dev,test),!old", into a LabelSelector. Throws
// Failure, naming the part that is wrong.
Document ParseLabelQuery(std::string_view query);

}  // namespace jobgate
