#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "document/cell.h"
#include "kube/quantity.h"

namespace jobgate::cel {

enum class Type : uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kBytes,
  kList,
  kMap,
  kTimestamp,
  kDuration,
  kType,
  kOptional,
  // Kubernetes' own.
  kQuantity,
  kUrl,
  kIp,
  kCidr,
  kSemver,
  kFormat,
  // An error is a value, since `error || true` is true.
  kError,
};

// A set of types, one bit for each.
using Types = uint32_t;
constexpr Types Only(Type type) { return Types{1} << static_cast<unsigned>(type); }
inline constexpr Types kAnyType = Only(Type::kError) - 1;
inline constexpr Types kNumberTypes = Only(Type::kInt) | Only(Type::kUint) | Only(Type::kDouble);

// Returns what `type(value)` is called, such as "google.protobuf.Duration".
std::string_view FormalName(Type type);
// Returns the name that messages and signatures use, such as "duration".
std::string_view PlainName(Type type);

struct Entry;
struct Shape;
class Record;

struct Timestamp {
  int64_t seconds = 0;         // Since 1970.
  int32_t nanos = 0;           // Never negative.
  int16_t offset_minutes = 0;  // The zone that it was written in, which only string() shows.
};

// A CEL value. It owns nothing and is cheap to copy: its text and items belong to a JSON document, an Expression or an
// Evaluation, which must outlive it. Call an accessor only on a value of its type.
class Value {
 public:
  // Where a list's items or a map's entries are.
  enum class Storage : uint8_t { kValues, kCells, kRecord };

  Value() = default;  // Null.

  static Value Bool(bool value) { return {Type::kBool, int64_t{value ? 1 : 0}}; }
  static Value Int(int64_t value) { return {Type::kInt, value}; }
  static Value Uint(uint64_t value) { return {Type::kUint, static_cast<int64_t>(value)}; }
  static Value Double(double value);
  static Value Duration(int64_t nanos) { return {Type::kDuration, nanos}; }
  static Value Time(Timestamp time);
  static Value String(std::string_view text) { return Text(Type::kString, text); }
  // Makes a value that is only text: a string, bytes, a type, a format or an error.
  static Value Text(Type type, std::string_view text) { return {type, text.data(), text.size()}; }
  static Value List(std::span<const Value> items) { return {Type::kList, items.data(), items.size()}; }
  // The keys must differ.
  static Value Map(std::span<const Entry> entries);
  // Makes a JSON list or map that is read in place. FromCell() takes any JSON value.
  static Value View(const Cell& cell, const Shape* shape);
  // Makes a map whose keys are the shape's fields.
  static Value View(const Record& record, const Shape& shape);
  static Value None() { return {Type::kOptional, nullptr, 0}; }
  // Makes a value that points at its content: an optional with a value, or one of Kubernetes' types.
  static Value Pointing(Type type, const void* content) { return {type, content, 0}; }

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_error() const { return is(Type::kError); }
  bool is_true() const { return is(Type::kBool) && integer_ != 0; }
  bool is_false() const { return is(Type::kBool) && integer_ == 0; }

  // Returns an int, a bool, or a duration's nanoseconds.
  int64_t integer() const { return integer_; }
  uint64_t unsigned_integer() const { return static_cast<uint64_t>(integer_); }
  double real() const { return real_; }
  Timestamp time() const { return {integer_, static_cast<int32_t>(size_), offset_minutes_}; }
  std::string_view text() const { return {static_cast<const char*>(pointer_), size_}; }
  // Returns what an optional holds, or null if it is empty.
  const Value* held() const { return static_cast<const Value*>(pointer_); }
  template <typename Content>
  const Content& content() const {
    return *static_cast<const Content*>(pointer_);
  }

  // These serve collections.h, which reads every storage alike.
  Storage storage() const { return storage_; }
  const Shape* shape() const { return shape_; }
  template <typename Element>
  std::span<const Element> elements() const {
    return {static_cast<const Element*>(pointer_), size_};
  }

 private:
  Value(Type type, int64_t integer) : type_(type), integer_(integer) {}
  Value(Type type, const void* pointer, size_t size)
      : type_(type), size_(static_cast<uint32_t>(size)), pointer_(pointer) {}

  Type type_ = Type::kNull;
  Storage storage_ = Storage::kValues;
  int16_t offset_minutes_ = 0;
  uint32_t size_ = 0;
  union {
    int64_t integer_ = 0;
    double real_;
    const void* pointer_;
  };
  const Shape* shape_ = nullptr;
};

struct Entry {
  Value key;
  Value value;
};

// The content of a quantity.
struct Amount {
  Quantity quantity;
  // Kubernetes' isInteger() goes by how a quantity was written: 1000m and 1.5Gi are not integers.
  bool integer_form = true;
};

// A map with fixed keys, whose values are worked out only if an expression reads them.
class Record {
 public:
  virtual ~Record() = default;
  // Returns the shape's field at `index`, or nothing if it is absent. The value must live as long as the Record.
  virtual std::optional<Value> MemberAt(size_t index) const = 0;
};

}  // namespace jobgate::cel
