#pragma once

#include <stdexcept>

namespace jobgate {

// jobgate cannot do what it was asked: a missing file, a broken policy, a port in use. The message is for the user.
// A fault in a job is never a Failure; it is a finding.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace jobgate
