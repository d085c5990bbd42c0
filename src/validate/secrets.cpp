#include "validate/secrets.h"

#include <re2/re2.h>

namespace jobgate {

bool MayHoldCredential(std::string_view text) {
  static const RE2 kCredential(
      // A token that says who issued it.
      R"(\b(hf_|gh[pos]_|github_pat_|glpat-|xox[bp]-|sk-)[\w-]{16})"
      // A password in a URL.
      R"(|://[^/\s:]+:[^/\s@]+@)"
      // A telling name, as a key or as a variable's name above its value.
      R"(|(?i:(password|passwd|passphrase|token|secret|(api|access|secret|private).?key)["']?)"
      R"((,?(\s|\\t)*["']?value(from)?["']?)?[ \t]*[:=][ \t]*[^\s{]))");
  return RE2::PartialMatch(text, kCredential);
}

}  // namespace jobgate
