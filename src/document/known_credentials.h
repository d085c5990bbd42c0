#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/masking.h"
#include "base/text.h"
#include "document/cell.h"

namespace jobgate {

// The credentials that one object holds. They are masked even where nothing else shows what they are: in a log, or in a
// message that has cut a value short or respelt it.
class KnownCredentials {
 public:
  KnownCredentials() = default;
  // `declared` are secrets that only the object's own format tells.
  explicit KnownCredentials(const Cell& object, const std::vector<std::string>& declared = {});
  // Returns credentials that serve to mask only `texts`. That is quicker, since it skips each value that they do not
  // show.
  static KnownCredentials ShownIn(const Cell& object, Words texts);

  bool empty() const { return pieces_.empty() && whole_.empty(); }
  // Returns `text` with *** in place of each credential, and of any eight bytes of one that do not read as ordinary
  // words. A credential that is itself a short word stays, since its stars would give it away. Each piece of a declared
  // secret goes.
  std::string Mask(std::string_view text) const;

 private:
  // Says which runs of four bytes some texts may have, whatever their case.
  class Runs;

  void AddFoundIn(std::string_view text);
  bool MayBeShown(std::string_view value) const;
  void AddAllIn(const Cell& value, std::string_view name);
  void AddAllInList(const Cell& list, std::string_view name);
  void Add(std::string_view credential, bool is_declared = false);
  // Returns the length of the longest credential or piece that starts at `at`, or 0 if none does.
  size_t MatchAt(std::string_view text, size_t at) const;

  const Runs* shown_ = nullptr;                                 // It is set only while ShownIn reads the object.
  std::vector<uint64_t> pieces_;                                // Sorted. Each holds the bytes of one piece.
  std::map<size_t, std::set<std::string, std::less<>>> whole_;  // By their length.
};

}  // namespace jobgate
