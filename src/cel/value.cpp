#include "cel/value.h"

#include <array>

namespace jobgate::cel {
namespace {

struct TypeNames {
  std::string_view plain;
  std::string_view formal;
};

constexpr std::array<TypeNames, static_cast<size_t>(Type::kError) + 1> kTypeNames = {{
    {"null", "null_type"},
    {"bool", "bool"},
    {"int", "int"},
    {"uint", "uint"},
    {"double", "double"},
    {"string", "string"},
    {"bytes", "bytes"},
    {"list", "list"},
    {"map", "map"},
    {"timestamp", "google.protobuf.Timestamp"},
    {"duration", "google.protobuf.Duration"},
    {"type", "type"},
    {"optional", "optional_type"},
    {"quantity", "kubernetes.Quantity"},
    {"url", "kubernetes.URL"},
    {"ip", "net.IP"},
    {"cidr", "net.CIDR"},
    {"semver", "kubernetes.Semver"},
    {"format", "kubernetes.NamedFormat"},
    {"error", "error"},
}};

}  // namespace

std::string_view FormalName(Type type) { return kTypeNames[static_cast<size_t>(type)].formal; }

std::string_view PlainName(Type type) { return kTypeNames[static_cast<size_t>(type)].plain; }

Value Value::Double(double value) {
  Value result(Type::kDouble, 0);
  result.real_ = value;
  return result;
}

Value Value::Time(Timestamp time) {
  Value result(Type::kTimestamp, time.seconds);
  result.size_ = static_cast<uint32_t>(time.nanos);
  result.offset_minutes_ = time.offset_minutes;
  return result;
}

Value Value::Map(std::span<const Entry> entries) { return {Type::kMap, entries.data(), entries.size()}; }

Value Value::View(const Cell& cell, const Shape* shape) {
  Value result(cell.is_array() ? Type::kList : Type::kMap, &cell, 0);
  result.storage_ = Storage::kCells;
  result.shape_ = shape;
  return result;
}

Value Value::View(const Record& record, const Shape& shape) {
  Value result(Type::kMap, &record, 0);
  result.storage_ = Storage::kRecord;
  result.shape_ = &shape;
  return result;
}

}  // namespace jobgate::cel
