#pragma once

#include <re2/re2.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

// Compiles a regular expression that a user wrote. RE2's max_mem bounds only the program that it makes, and not the
// time or the memory that making it takes, so those are worked out from the text beforehand.
namespace jobgate::cel {

// Returns about the most that RE2 spends on the text, whatever becomes of the program, in the bytes of a Budget.
size_t PatternWeight(std::string_view pattern);

// Tells `charge`, which may throw, of each costly step before it is taken. Check ok() on the result.
std::unique_ptr<re2::RE2> CompilePattern(std::string_view pattern, const std::function<void(size_t bytes)>& charge);

// Returns about the most memory that it holds.
size_t PatternFootprint(const re2::RE2& pattern);

}  // namespace jobgate::cel
