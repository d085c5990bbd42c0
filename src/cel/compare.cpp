#include "cel/compare.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "cel/collections.h"

namespace jobgate::cel {
namespace {

std::partial_ordering CompareNumbers(const Value& left, const Value& right) {
  if (left.is(Type::kDouble) || right.is(Type::kDouble)) return AsReal(left) <=> AsReal(right);
  const auto key = [](const Value& number) {
    return std::pair(number.is(Type::kUint) || number.integer() >= 0, number.unsigned_integer());
  };
  return key(left) <=> key(right);
}

bool IsUnordered(const Value& list) { return list.shape() != nullptr && list.shape()->unordered; }

bool EqualLists(const Value& left, const Value& right, Evaluation& evaluation) {
  const Evaluation::Descent descent(evaluation);
  if (ListSize(left) != ListSize(right)) return false;
  if (IsUnordered(left)) {
    const std::span<const Value> items = ItemsOf(left, evaluation);
    return std::ranges::all_of(ItemsOf(right, evaluation),
                               [&](const Value& item) { return HasEqual(items, item, evaluation); });
  }
  for (size_t i = 0; i < ListSize(left); ++i) {
    if (!Equal(ItemAt(left, i, evaluation), ItemAt(right, i, evaluation), evaluation)) return false;
  }
  return true;
}

bool EqualMaps(const Value& left, const Value& right, Evaluation& evaluation) {
  const Evaluation::Descent descent(evaluation);
  const std::span<const Entry> entries = EntriesOf(left, evaluation);
  return entries.size() == EntriesOf(right, evaluation).size() && std::ranges::all_of(entries, [&](const Entry& entry) {
           const std::optional<Value> other = Find(right, entry.key, evaluation);
           return other && Equal(entry.value, *other, evaluation);
         });
}

// A comparison stops at the first difference, but depends on all of both sides.
bool EqualCollections(const Value& left, const Value& right, Evaluation& evaluation) {
  const auto compare = left.is(Type::kList) ? EqualLists : EqualMaps;
  if (!evaluation.has_witness()) return compare(left, right, evaluation);
  ReadWhole(left, evaluation);
  ReadWhole(right, evaluation);
  const Evaluation::Unwitnessed unwitnessed(evaluation);
  return compare(left, right, evaluation);
}

bool EqualOptionals(const Value& left, const Value& right, Evaluation& evaluation) {
  const Evaluation::Descent descent(evaluation);
  if (left.held() == nullptr || right.held() == nullptr) return left.held() == right.held();
  return Equal(*left.held(), *right.held(), evaluation);
}

size_t UrlLength(const Url& url) {
  return url.scheme.size() + url.user.size() + url.host.size() + url.path.size() + url.query.size() +
         url.fragment.size();
}

}  // namespace

bool IsNumber(const Value& value) { return (Only(value.type()) & kNumberTypes) != 0; }

double AsReal(const Value& number) {
  if (number.is(Type::kDouble)) return number.real();
  return number.is(Type::kInt) ? static_cast<double>(number.integer()) : static_cast<double>(number.unsigned_integer());
}

bool Equal(const Value& left, const Value& right, Evaluation& evaluation) {
  evaluation.Charge(1);
  if (left.type() != right.type()) return IsNumber(left) && IsNumber(right) && std::is_eq(CompareNumbers(left, right));
  switch (left.type()) {
    case Type::kNull:
      return true;
    case Type::kBool:
    case Type::kInt:
    case Type::kUint:
    case Type::kDuration:
      return left.integer() == right.integer();
    case Type::kDouble:
      return left.real() == right.real();
    case Type::kString:
    case Type::kBytes:
    case Type::kType:
    case Type::kFormat:
      evaluation.ChargeBytes(std::min(left.text().size(), right.text().size()));
      return left.text() == right.text();
    case Type::kList:
    case Type::kMap:
      return EqualCollections(left, right, evaluation);
    case Type::kTimestamp:
      return left.time().seconds == right.time().seconds && left.time().nanos == right.time().nanos;
    case Type::kOptional:
      return EqualOptionals(left, right, evaluation);
    case Type::kQuantity:
      return left.content<Amount>().quantity == right.content<Amount>().quantity;
    case Type::kUrl:
      evaluation.ChargeBytes(UrlLength(left.content<Url>()));
      return left.content<Url>() == right.content<Url>();
    case Type::kIp:
    case Type::kCidr:
      return left.content<IpAddress>() == right.content<IpAddress>();
    case Type::kSemver:
      return std::is_eq(CompareVersions(left.content<Version>(), right.content<Version>(), evaluation));
    case Type::kError:
      break;
  }
  return false;
}

bool HasEqual(std::span<const Value> items, const Value& wanted, Evaluation& evaluation) {
  return std::ranges::any_of(items, [&](const Value& item) { return Equal(item, wanted, evaluation); });
}

std::optional<std::partial_ordering> Compare(const Value& left, const Value& right, Evaluation& evaluation) {
  evaluation.Charge(1);
  if (IsNumber(left) && IsNumber(right)) return CompareNumbers(left, right);
  if (left.type() != right.type()) return std::nullopt;
  switch (left.type()) {
    case Type::kBool:
    case Type::kDuration:
      return left.integer() <=> right.integer();
    case Type::kString:
    case Type::kBytes:
      evaluation.ChargeBytes(std::min(left.text().size(), right.text().size()));
      return left.text() <=> right.text();
    case Type::kTimestamp:
      return std::tuple(left.time().seconds, left.time().nanos) <=>
             std::tuple(right.time().seconds, right.time().nanos);
    default:
      return std::nullopt;
  }
}

}  // namespace jobgate::cel
