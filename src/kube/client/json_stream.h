#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "document/cell.h"

namespace jobgate {

// Parses whatever an API server can store, which is more than ParseJson takes: what nests too deep reads as null, and a
// whole number that is too large reads as a fraction. Throws Failure if `text` is not JSON.
Json ParseAnswer(std::string_view text);

// Cuts JSON that arrives in arbitrary pieces into objects, holding only one at a time: a page of a list may be
// hundreds of megabytes.
class JsonStream {
 public:
  enum class Framing {
    kSequence,  // {...} {...}, as in a watch.
    kList,      // {"items": [{...}, {...}], ...}.
  };

  // An object is read as ParseAnswer would, and lasts only for the call.
  JsonStream(Framing shape, std::function<void(const Cell&)> on_object);
  ~JsonStream();

  // Throws Failure if an object is not JSON, or is far larger than any that Kubernetes stores.
  void Feed(std::string_view piece);

  // What was around a list's objects, each of which is a null here. Throws Failure if the list was cut short.
  Json Envelope() const { return ParseJson(envelope_); }

 private:
  bool AtObjectLevel() const { return scanner_.open() == (shape_ == Framing::kSequence ? "" : "{["); }

  // These return how much of `piece` they took.
  size_t FindObject(std::string_view piece);
  size_t FindEndOfObject(std::string_view piece);
  void HandOver(std::string_view text);

  Framing shape_;
  std::function<void(const Cell&)> on_object_;
  std::unique_ptr<simdjson::dom::parser> parser_;
  std::string envelope_;
  JsonScanner scanner_;  // It sees only what is around the objects.
  std::string object_;   // Its start, if that came in an earlier piece.
  size_t depth_ = 0;     // Within an object; 0 between them.
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace jobgate
