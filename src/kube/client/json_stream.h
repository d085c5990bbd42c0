#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/json.h"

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

  JsonStream(Framing shape, std::function<void(Json)> on_object) : shape_(shape), on_object_(std::move(on_object)) {}

  // Throws Failure if an object is not JSON, or is far larger than any that Kubernetes stores.
  void Feed(std::string_view piece);

  // What was around a list's objects, each of which is a null here. Throws Failure if the list was cut short.
  Json Envelope() const { return ParseJson(envelope_); }

 private:
  bool AtObjectLevel() const { return scanner_.open() == (shape_ == Framing::kSequence ? "" : "{["); }

  Framing shape_;
  std::function<void(Json)> on_object_;
  std::string envelope_;
  std::string object_;
  JsonScanner scanner_;
  bool in_object_ = false;
};

}  // namespace jobgate
