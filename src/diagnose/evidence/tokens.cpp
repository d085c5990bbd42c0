#include "diagnose/evidence/tokens.h"

#include <algorithm>

#include "diagnose/evidence/evidence.h"

namespace jobgate::stuck {
namespace {

constexpr Token kTokens[] = {
    // Of a pod that has no node.

    // Of a queue.

    // Of a container or a pod that has ended.
    {Sign::kExitedPodFollows, "Pod: ", "training-operator", "1.9.4", Known::kFromSource},
    {Sign::kExitCodeFollows, "exited with code ", "training-operator", "1.9.4", Known::kFromSource},
    {Sign::kPastDeadline, "specified deadline", "training-operator", "1.9.4", Known::kFromSource},

    // Of a pod that is starting.
    {Sign::kPullErrorFollows, "ErrImagePull: ", "kubelet", "1.34", Known::kFromSource},

    // Of a refusal by the API server.
};

const Token* TokenIn(std::string_view message, Sign sign) {
  const Token* found = std::ranges::find_if(
      kTokens, [&](const Token& token) { return token.sign == sign && Mentions(message, token.text); });
  return found == std::end(kTokens) ? nullptr : found;
}

}  // namespace

std::span<const Token> Tokens() { return kTokens; }

bool Says(std::string_view message, Sign sign) { return TokenIn(message, sign) != nullptr; }

std::string_view SaidAfter(std::string_view message, Sign sign, std::string_view end) {
  const Token* token = TokenIn(message, sign);
  return token == nullptr ? std::string_view() : TextAfter(message, token->text, end);
}

}  // namespace jobgate::stuck
