#pragma once

#include <string>

#include "base/json.h"

namespace jobgate {

// The first document of the file, which is all that kubectl reads. Throws Failure.
Json ReadKubeconfigFile(const std::string& path);

// Throws Failure if SaveOidcTokens could not write the file at this moment.
void RequireWritableKubeconfig(const std::string& path);

// Puts the tokens in the auth-provider of `user`, under the lock that kubectl takes. As with kubectl, the file's
// comments are lost. Throws Failure.
void SaveOidcTokens(const std::string& path, const std::string& user, const std::string& id_token,
                    const std::string& refresh_token);

}  // namespace jobgate
