#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace jobgate::cel {

// A field of a message in protobuf's text format: a scalar, or more fields.
struct ProtoField {
  std::string name;
  std::string scalar;  // A string's bytes, or a number or word as written.
  std::vector<ProtoField> fields;

  // Null if there is none.
  const ProtoField* Find(std::string_view field_name) const;
  // Whether a field of this name is here, at any depth.
  bool Mentions(std::string_view field_name) const;
};

// Reads as much of the format as CEL's conformance tests use.
ProtoField ReadTextProto(std::string_view text);

}  // namespace jobgate::cel
