#include "webhook/admission.h"

#include "base/json.h"

namespace jobgate {
namespace {

// Each event returns whether to read on.
class NamespaceFinder : public nlohmann::json_sax<Json> {
 public:
  std::string found;

  bool key(string_t& name) override {
    if (depth_ == 1) in_request_ = name == "request";
    at_namespace_ = in_request_ && depth_ == 2 && name == "namespace";
    return true;
  }
  bool string(string_t& text) override {
    constexpr size_t kLongestName = 63;
    if (at_namespace_) found = text.substr(0, kLongestName);
    return !at_namespace_;
  }
  bool start_object(size_t /*size*/) override { return Descend(); }
  bool start_array(size_t /*size*/) override { return Descend(); }
  bool end_object() override { return --depth_ > 0; }
  bool end_array() override { return --depth_ > 0; }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(number_integer_t /*value*/) override { return true; }
  bool number_unsigned(number_unsigned_t /*value*/) override { return true; }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool Descend() { return !at_namespace_ && ++depth_ <= 2 * kMaxNestingDepth; }

  size_t depth_ = 0;
  bool in_request_ = false;
  bool at_namespace_ = false;
};

}  // namespace

std::string NamespaceOfReview(std::string_view body) {
  NamespaceFinder finder;
  Json::sax_parse(body, &finder);
  return finder.found;
}

}  // namespace jobgate
