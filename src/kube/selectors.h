#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "document/field.h"

namespace jobgate {

// Whether a label passes one item of matchExpressions. `value` is nothing if the label is absent.
bool Satisfies(std::optional<std::string_view> value, const Field& requirement);

struct LabelValue {
  std::optional<std::string_view> value;  // This is nothing if the label is absent.
  bool known = true;

  static LabelValue Of(const Field& label) { return {label ? std::optional(label.text()) : std::nullopt}; }
};
// Whether the labels that `find` gives pass a LabelSelector. It returns nothing if that depends on an unknown one.
std::optional<bool> MaySelect(const Field& selector, const std::function<LabelValue(std::string_view key)>& find);
// Whether a map of labels passes a LabelSelector. An absent selector matches nothing, and an empty one everything.
bool Selects(const Field& selector, const Field& labels);

// Returns the terms of a pod's required node affinity. A node must pass one of them.
inline Field NodeSelectorTerms(const Field& pod_spec) {
  return pod_spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"];
}

struct Taint {
  std::string key;
  std::string value;
  std::string effect;

  static Taint Read(const Field& taint);
  bool blocks() const { return effect == "NoSchedule" || effect == "NoExecute"; }
  // Returns the likes of "key=value:NoSchedule".
  std::string str() const;
};

class Tolerations {
 public:
  // The Tree of `list` must outlive this.
  void Add(const Field& list);
  void AddKey(std::string_view key, std::string_view effect) { entries_.emplace(key, true, "", effect); }

  bool Tolerate(const Taint& taint) const;
  // Returns null if it tolerates them all.
  const Taint* FindUntolerated(const std::vector<Taint>& taints) const;

 private:
  // Each has the key, whether any value will do, the value, and the effect.
  std::set<std::tuple<std::string_view, bool, std::string_view, std::string_view>> entries_;
};

}  // namespace jobgate
