#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"

// Text that jobgate passes on goes to CI logs, Events and bug reports, which more people read than may read the job.
namespace jobgate {

// `text` with *** in place of what its form or its name shows to be a credential.
std::string MaskCredentials(std::string_view text);

// Masked first, so that no cut leaves half a credential, and then shortened to about `limit` bytes.
std::string MaskedStart(std::string_view text, size_t limit);
// The same, made printable: someone else's text as one line of ours.
std::string Relayed(std::string_view text, size_t limit);

// The credentials that one object holds. They are masked even where nothing else shows what they are: in a log, or in a
// message that has cut a value short or respelt it.
class KnownCredentials {
 public:
  // `declared` are secrets that only the object's own format tells.
  explicit KnownCredentials(const Json& object, const std::vector<std::string>& declared = {});

  bool empty() const { return pieces_.empty(); }
  // `text` with *** in place of each that has four bytes or more, and of any piece of one that has eight.
  std::string Mask(std::string_view text) const;

 private:
  void AddAllIn(const Json& value, std::string_view name);
  void AddAllInList(const Json& list, std::string_view name);
  void Add(std::string_view credential);

  std::vector<uint64_t> pieces_;  // Sorted. Each holds the bytes of one piece.
};

}  // namespace jobgate
