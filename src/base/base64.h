#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace jobgate {

// The standard alphabet, padded and on one line: how Kubernetes writes bytes in JSON.
std::string EncodeBase64(std::string_view bytes);
// Skips line breaks. Nothing if `text` is not base64.
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace jobgate
