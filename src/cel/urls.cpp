// This file reads URLs as Go does: an absolute URL, or an absolute path.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/numbers.h"
#include "base/text.h"
#include "cel/compare.h"
#include "cel/functions.h"
#include "cel/parse_values.h"

namespace jobgate::cel {
namespace {

bool IsOneOf(char c, std::string_view punctuation) {
  return IsAsciiAlphanumeric(c) || punctuation.find(c) != std::string_view::npos;
}

bool AllOneOf(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char c) { return IsOneOf(c, punctuation); });
}

// Removes the first `separator` and all after it from `text`, and returns what followed it.
std::string_view CutAt(std::string_view& text, char separator) {
  const size_t at = text.find(separator);
  const std::string_view after = at == std::string_view::npos ? "" : text.substr(at + 1);
  text = text.substr(0, at);
  return after;
}

std::optional<std::string> Unescape(std::string_view text, bool plus_is_space = false) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      plain += plus_is_space && text[i] == '+' ? ' ' : text[i];
      continue;
    }
    const std::optional<uint8_t> byte = ParseWholly<uint8_t>(text.substr(i + 1, 2), 16);
    if (!byte || i + 2 >= text.size()) return std::nullopt;
    plain += static_cast<char>(*byte);
    i += 2;
  }
  return plain;
}

// Returns where the colon before the port is, or the host's size if it has none.
size_t PortColon(std::string_view host) {
  const size_t last = host.find_last_of(":]");
  return last != std::string_view::npos && host[last] == ':' ? last : host.size();
}

bool IsHost(std::string_view host) {
  const size_t colon = PortColon(host);
  if (host.find_first_not_of("0123456789", colon + 1) != std::string_view::npos) return false;
  const std::string_view name = host.substr(0, colon);
  if (name.starts_with('[') && !name.ends_with(']')) return false;
  for (size_t i = 0; i < name.size(); ++i) {
    // Only bytes beyond ASCII may be escaped, and the percent sign before an IPv6 zone.
    if (name[i] == '%' && name.substr(i, 3) != "%25" && name.substr(i + 1, 1) < "8") return false;
    if (static_cast<unsigned char>(name[i]) < 0x80 && !IsOneOf(name[i], "-._~!$&'()*+,;=:[]<>\"%")) return false;
  }
  return Unescape(name).has_value();
}

std::optional<Url> ReadUrl(std::string_view text, Evaluation& evaluation) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7F; })) return std::nullopt;
  if (text == "*") return Url{.path = text};
  Url url;
  const size_t colon = text.find(':');
  if (colon != std::string_view::npos && text[0] >= 'A' && AllOneOf(text.substr(0, colon), "+-.")) {
    url.scheme = evaluation.Copy(Lower(text.substr(0, colon)));
    text.remove_prefix(colon + 1);
  }
  // Kubernetes first reads it as the target of a request, in which a fragment cannot follow the host at once.
  if (text.starts_with("//") && !url.scheme.empty() && text.find('#') < text.find_first_of("/?", 2))
    return std::nullopt;
  url.fragment = CutAt(text, '#');
  url.query = CutAt(text, '?');
  if (!text.starts_with('/')) return url.scheme.empty() ? std::nullopt : std::optional(url);
  if (text.starts_with("//") && (!url.scheme.empty() || !text.starts_with("///"))) {
    const size_t slash = std::min(text.find('/', 2), text.size());
    const std::string_view authority = text.substr(2, slash - 2);
    const size_t at = authority.rfind('@');
    if (at != std::string_view::npos) url.user = authority.substr(0, at);
    url.host = authority.substr(at + 1);
    text.remove_prefix(slash);
  }
  url.path = text;
  const bool valid = IsHost(url.host) && AllOneOf(url.user, "-._:~!$&'()*+,;=%@") && Unescape(url.user) &&
                     Unescape(url.path) && Unescape(url.fragment);
  return valid ? std::optional(url) : std::nullopt;
}

std::string_view HostOf(const Call& call) {
  const std::string_view host = call[0].content<Url>().host;
  call.evaluation.Charge(host.size());
  return call.evaluation.Copy(Unescape(host).value_or(""));
}

Value Hostname(const Call& call) {
  const std::string_view host = HostOf(call);
  const std::string_view name = host.substr(0, PortColon(host));
  return Value::String(name.starts_with('[') ? name.substr(1, name.size() - 2) : name);
}

Value Port(const Call& call) {
  const std::string_view host = HostOf(call);
  return Value::String(host.substr(std::min(PortColon(host) + 1, host.size())));
}

Value EscapedPath(const Call& call) {
  const std::string_view path = call[0].content<Url>().path;
  call.evaluation.Charge(2 * path.size());
  if (AllOneOf(path, "-._~$&+,/:;=@!'()*[]%")) return Value::String(path);
  std::string escaped;
  for (const char c : Unescape(path).value_or("")) {
    escaped += IsOneOf(c, "-._~$&+,/:;=@") ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return call.evaluation.String(escaped);
}

Value Query(const Call& call) {
  const std::string_view query = call[0].content<Url>().query;
  call.evaluation.Charge(4 * query.size());
  std::map<std::string, std::vector<Value>> values;
  for (std::string_view pair : Split(query, '&')) {
    if (pair.empty() || pair.find(';') != std::string_view::npos) continue;
    const std::optional<std::string> value = Unescape(CutAt(pair, '='), true);
    const std::optional<std::string> key = Unescape(pair, true);
    if (key && value) values[*key].push_back(call.evaluation.String(*value));
  }
  const std::span<Entry> entries = call.evaluation.Allocate<Entry>(values.size());
  size_t count = 0;
  for (const auto& [key, list] : values) entries[count++] = {call.evaluation.String(key), call.evaluation.List(list)};
  return Value::Map(entries);
}

}  // namespace

Value ParseUrl(std::string_view text, Evaluation& evaluation) {
  evaluation.Charge(8 + text.size());
  const std::optional<Url> url = ReadUrl(text, evaluation);
  // The text is not shown, since a URL can hold a password.
  return url ? evaluation.Keep(Type::kUrl, *url) : evaluation.Error("the text is not an absolute URL or path");
}

Library UrlLibrary() {
  return {
      {"url(string) url", [](const Call& call) { return ParseUrl(call[0].text(), call.evaluation); }},
      {"isURL(string) bool",
       [](const Call& call) { return Value::Bool(!ParseUrl(call[0].text(), call.evaluation).is_error()); }},
      {"url.getScheme() string", [](const Call& call) { return Value::String(call[0].content<Url>().scheme); }},
      {"url.getHost() string", [](const Call& call) { return Value::String(HostOf(call)); }},
      {"url.getHostname() string", Hostname},
      {"url.getPort() string", Port},
      {"url.getEscapedPath() string", EscapedPath},
      {"url.getQuery() map", Query},
  };
}

}  // namespace jobgate::cel
