#include "cel/print.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "base/text.h"
#include "base/time.h"
#include "cel/collections.h"

namespace jobgate::cel {
namespace {

// Writes the fewest digits that read back as the same number.
std::string ShortestText(double number, std::chars_format format) {
  std::array<char, 400> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number, format).ptr};
}

// Writes a number as Go's %g does.
std::string DoubleText(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  const bool plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e6);
  return ShortestText(number, plain ? std::chars_format::fixed : std::chars_format::scientific);
}

std::string TimestampText(Timestamp time) {
  const int offset = time.offset_minutes;
  std::string text = FormatTime(Time(std::chrono::seconds(time.seconds + int64_t{offset} * 60)));
  text.pop_back();
  if (time.nanos != 0) {
    text += fmt::format(".{:09}", time.nanos);
    text.erase(text.find_last_not_of('0') + 1);
  }
  if (offset == 0) return text + "Z";
  return fmt::format("{}{}{:02}:{:02}", text, offset < 0 ? '-' : '+', std::abs(offset) / 60, std::abs(offset) % 60);
}

std::string UrlText(const Url& url) {
  const auto part = [](std::string_view before, std::string_view text, std::string_view after) {
    return text.empty() ? std::string() : fmt::format("{}{}{}", before, text, after);
  };
  return part("", url.scheme, url.host.empty() ? ":" : "://") + part("", url.user, "@") + part("", url.host, "") +
         part("", url.path, "") + part("?", url.query, "") + part("#", url.fragment, "");
}

void PrintBytes(std::string_view bytes, std::string& out) {
  out += "b\"";
  for (const char c : bytes) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
    out += plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<unsigned char>(c));
  }
  out += '"';
}

void PrintScalar(const Value& value, std::string& out) {
  const std::string text = ScalarText(value);
  switch (value.type()) {
    case Type::kUint:
      out += text + "u";
      break;
    case Type::kDouble:
      if (!std::isfinite(value.real())) {
        out += fmt::format("double(\"{}\")", text);
      } else {
        out += text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
      }
      break;
    case Type::kString:
      out += Printable(DumpJson(text));
      break;
    case Type::kBytes:
      PrintBytes(text, out);
      break;
    case Type::kNull:
    case Type::kBool:
    case Type::kInt:
    case Type::kType:
      out += text;
      break;
    default:
      out += fmt::format("{}({})", PlainName(value.type()), Printable(DumpJson(text)));
  }
}

void PrintTo(const Value& value, Evaluation& evaluation, std::string& out) {
  const Evaluation::Descent descent(evaluation);
  std::string_view separator;
  if (value.is(Type::kList)) {
    out += '[';
    for (const Value& item : ItemsOf(value, evaluation)) {
      out += std::exchange(separator, ", ");
      PrintTo(item, evaluation, out);
    }
    out += ']';
  } else if (value.is(Type::kMap)) {
    out += '{';
    for (const Entry& entry : EntriesOf(value, evaluation)) {
      out += std::exchange(separator, ", ");
      PrintTo(entry.key, evaluation, out);
      out += ": ";
      PrintTo(entry.value, evaluation, out);
    }
    out += '}';
  } else if (value.is(Type::kOptional)) {
    out += value.held() != nullptr ? "optional.of(" : "optional.none(";
    if (value.held() != nullptr) PrintTo(*value.held(), evaluation, out);
    out += ')';
  } else {
    const size_t before = out.size();
    PrintScalar(value, out);
    evaluation.Charge(out.size() - before);
  }
}

}  // namespace

std::string ScalarText(const Value& value) {
  switch (value.type()) {
    case Type::kNull:
      return "null";
    case Type::kBool:
      return value.is_true() ? "true" : "false";
    case Type::kInt:
      return std::to_string(value.integer());
    case Type::kUint:
      return std::to_string(value.unsigned_integer());
    case Type::kDouble:
      return DoubleText(value.real());
    case Type::kTimestamp:
      return TimestampText(value.time());
    case Type::kDuration: {
      const std::lldiv_t parts = std::lldiv(value.integer(), 1'000'000'000);
      const double seconds = static_cast<double>(parts.quot) + static_cast<double>(parts.rem) / 1e9;
      return ShortestText(seconds, std::chars_format::fixed) + "s";
    }
    case Type::kQuantity:
      return value.content<Amount>().quantity.str();
    case Type::kUrl:
      return UrlText(value.content<Url>());
    case Type::kIp:
      return AddressText(value.content<IpAddress>());
    case Type::kCidr:
      return fmt::format("{}/{}", AddressText(value.content<IpAddress>()), value.content<IpAddress>().prefix);
    case Type::kSemver: {
      const auto& version = value.content<Version>();
      return fmt::format("{}{}{}", fmt::join(version.numbers, "."), version.prerelease.empty() ? "" : "-",
                         version.prerelease);
    }
    case Type::kError:
      return ErrorText(value);
    default:
      return std::string(value.text());
  }
}

std::string Print(const Value& value) {
  Evaluation evaluation;
  std::string out;
  try {
    PrintTo(value, evaluation, out);
  } catch (const LimitReached&) {
    out += "...";
  }
  return out;
}

BriefValue Brief(const Value& value, Evaluation& evaluation) {
  if (!value.is(Type::kString)) return {value};
  constexpr size_t kMostMaskedBytes = 4400;  // Quote reads no further.
  const std::string_view start = value.text().substr(0, kMostMaskedBytes);
  evaluation.Charge(start.size() / 2);
  return {evaluation.String(start)};
}

std::string BriefValue::str() const {
  if (value.is(Type::kString)) return Quote(value.text());
  if ((Only(value.type()) & (kNumberTypes | Only(Type::kBool) | Only(Type::kNull))) != 0) return ScalarText(value);
  return fmt::format("of type {}", PlainName(value.type()));
}

}  // namespace jobgate::cel
