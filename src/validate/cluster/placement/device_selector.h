#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cel/expression.h"
#include "document/field.h"

namespace jobgate::fit {

// Holds the hashes of the keys of the attributes and capacities that a result depends on.
using ReadColumns = std::set<uint64_t>;

// Shows one device of a ResourceSlice, and notes what is read of it.
class SliceDevice {
 public:
  // Borrows all three.
  SliceDevice(std::string_view driver, const Field& device, ReadColumns& read);

  std::string_view driver() const { return driver_; }
  const Field& fields() const { return fields_; }
  // `group` is "attributes" or "capacity". A name with no domain belongs to the driver's.
  Field Find(std::string_view group, std::string_view name) const;
  void NoteRead(std::string_view key) const;

 private:
  std::string_view driver_;
  Field fields_;
  ReadColumns* read_;
};

// One CEL selector of a DeviceClass or of a request.
class DeviceSelector {
 public:
  struct Result {
    // kUnknown is for what jobgate cannot evaluate. kAborts is for an attribute that the device lacks, at which the
    // scheduler gives up.
    enum class Answer { kNo, kYes, kUnknown, kAborts };
    Answer answer = Answer::kUnknown;
    std::string error;
  };

  explicit DeviceSelector(std::string_view source);

  // Adds the work to `cost`.
  Result Test(const SliceDevice& device, int64_t& cost) const;

 private:
  std::optional<cel::Expression> expression_;
  std::vector<std::string> domains_;  // It names these, and one that a device lacks reads as an empty map.
  bool reads_whole_maps_ = false;     // It could then tell such a stand-in from a domain that the device has.
};

}  // namespace jobgate::fit
