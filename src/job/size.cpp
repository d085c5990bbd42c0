#include "job/size.h"

namespace jobgate {

bool HasTooManyRoles(const Field& object) {
  // A runtime keeps its jobs one level down.
  for (const Field& spec : {object["spec"], object["spec"]["template"]["spec"]}) {
    for (const auto [key, value] : spec.members()) {
      if (value.size() > kMaxRoles) return true;
    }
  }
  return false;
}

}  // namespace jobgate
