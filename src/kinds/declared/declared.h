#pragma once

#include <memory>

#include "job/kind/kind.h"
#include "policy/kind_declaration.h"

namespace jobgate {

// The kind that a JobKind document describes. With `name_is_taken`, policies and metrics call it KIND.GROUP.
std::unique_ptr<const Kind> MakeDeclaredKind(KindDeclaration declaration, bool name_is_taken);

// What is checked of any such kind, besides its pods.
RuleTable DeclaredRules();

}  // namespace jobgate
