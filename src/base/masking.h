#pragma once

#include <cstdint>
#include <map>
#include <set>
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

  bool empty() const { return pieces_.empty() && whole_.empty(); }
  // `text` with *** in place of each, and of any eight bytes of one that do not read as ordinary words. A credential
  // that is itself a short word stays, since its stars would give it away. Each piece of a declared secret goes.
  std::string Mask(std::string_view text) const;

 private:
  void AddAllIn(const Json& value, std::string_view name);
  void AddAllInList(const Json& list, std::string_view name);
  void Add(std::string_view credential, bool is_declared = false);
  // The length of the longest credential or piece that starts at `at`; 0 if none does.
  size_t MatchAt(std::string_view text, size_t at) const;

  std::vector<uint64_t> pieces_;                                // Sorted. Each holds the bytes of one piece.
  std::map<size_t, std::set<std::string, std::less<>>> whole_;  // By their length.
};

}  // namespace jobgate
