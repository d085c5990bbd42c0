#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "document/field.h"

namespace jobgate::fit {

// Whether a label passes one item of matchExpressions. `value` is nothing if the label is absent.
bool Satisfies(std::optional<std::string_view> value, const Field& requirement);

// Whether a map of labels passes a LabelSelector. An absent selector matches nothing, and an empty one everything.
bool Selects(const Field& selector, const Field& labels);

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  static Taint Read(const Field& taint);
  bool blocks() const { return effect == "NoSchedule" || effect == "NoExecute"; }
  // "key=value:NoSchedule".
  std::string str() const;
};

class Tolerations {
 public:
  // The Tree of `list` must outlive this.
  void Add(const Field& list);
  void AddKey(std::string_view key, std::string_view effect) { entries_.emplace(key, true, "", effect); }

  bool Tolerate(const Taint& taint) const;

 private:
  // The key, whether any value will do, the value, and the effect.
  std::set<std::tuple<std::string_view, bool, std::string_view, std::string_view>> entries_;
};

}  // namespace jobgate::fit
