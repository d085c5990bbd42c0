#pragma once

#include <memory>

#include "job/kind/kind.h"
#include "policy/kind_declaration.h"

namespace jobgate {

// Makes the kind that a JobKind document describes. With `name_is_taken`, policies and metrics call it KIND.GROUP. It
// has the controller and the children of the built-in kind that it `replaced`, unless that is null.
std::unique_ptr<const Kind> MakeDeclaredKind(KindDeclaration declaration, bool name_is_taken, const Kind* replaced);

// These rules apply to every such kind, besides those for its pods.
RuleTable DeclaredRules();

}  // namespace jobgate
