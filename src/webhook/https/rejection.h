#pragma once

#include <string_view>

namespace jobgate {

// Why a request is answered by the server, and not by a handler.
struct Rejection {
  int status;
  std::string_view reason;  // A metric's label.
  std::string_view message;
};

inline constexpr Rejection kMalformedRequest{400, "malformed",
                                             "the request is not well-formed HTTP/1.1, or has over 100 headers"};
inline constexpr Rejection kMalformedBody{400, "malformed",
                                          "the body is cut short, or is not encoded as its headers say"};
inline constexpr Rejection kNoClientCertificate{403, "client-certificate", "this server requires a client certificate"};
inline constexpr Rejection kUnknownPath{404, "not-found", "there is nothing at this path"};
inline constexpr Rejection kWrongMethod{405, "method", "this path does not take this method"};
inline constexpr Rejection kRequestTimedOut{408, "timeout", "the request did not arrive in time"};
inline constexpr Rejection kBodyTooLarge{413, "too-large", "the body is too large"};
inline constexpr Rejection kUnknownEncoding{415, "malformed",
                                            "a body may be chunked, and compressed with gzip or deflate"};
inline constexpr Rejection kHeadTooLarge{431, "too-large", "headers are limited to 8 KiB each, and 32 KiB in all"};
inline constexpr Rejection kHandlerFailed{500, "error", "the server failed to answer"};
inline constexpr Rejection kTooManyConnections{503, "overloaded", "too many connections are open; try again"};
inline constexpr Rejection kTooManyHeavyRequests{503, "overloaded",
                                                 "too many large requests are in progress; try again"};
inline constexpr Rejection kTooManyRequests{503, "overloaded", "too many requests are in progress; try again"};

}  // namespace jobgate
