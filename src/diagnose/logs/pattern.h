#pragma once

#include <re2/re2.h>

#include <string_view>

namespace jobgate::logs {

// A regular expression over bytes, since a log need not be UTF-8. Threads may share it.
class Pattern {
 public:
  explicit Pattern(const char* pattern) : compiled_(pattern, RE2::Latin1) {}

  // Whether it is found anywhere in `text`. `groups` point to strings or numbers.
  template <typename... Groups>
  bool In(std::string_view text, Groups... groups) const {
    return RE2::PartialMatch({text.data(), text.size()}, compiled_, groups...);
  }

 private:
  RE2 compiled_;
};

}  // namespace jobgate::logs
