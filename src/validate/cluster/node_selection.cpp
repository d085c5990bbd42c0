#include "validate/cluster/node_selection.h"

#include <algorithm>

#include "base/text.h"

namespace jobgate::fit {
namespace {

const NodeSet& NodesWith(const NodeIndex::Label& label, std::string_view value) {
  static const NodeSet kNone;
  const auto found = label.by_value.find(value);
  return found == label.by_value.end() ? kNone : found->second;
}

std::string Wording(const Field& requirement) {
  const std::string key = Shorten(requirement["key"].text(), 100);
  const std::string_view operation = requirement["operator"].text();
  if (operation == "Exists") return "the label " + key;
  if (operation == "DoesNotExist") return "no label " + key;
  const Field values = requirement["values"];
  if (operation == "In" && values.size() == 1) return fmt::format("{}={}", key, Shorten(values.item(0).text(), 63));
  return fmt::format("{} {} ({})", key, operation, Shorten(Join(ReadStrings(values), ", "), 120));
}

// Narrows a set of nodes one constraint at a time, and words the first that leaves none.
class Narrowing {
 public:
  explicit Narrowing(const NodeIndex& index, const Pod& pod) : index_(index), pod_(pod), left_{.nodes = index.all()} {}

  Selected Take() { return std::move(left_); }

  void ByName(const Field& name) {
    if (name.text().empty() || Keep(NodesWith(index_.names(), name.text()))) return;
    Stop(name, fmt::format("there is no node {}", Show(name)), "remove nodeName, and let the scheduler choose");
  }

  // `whose` is empty for the pod's own selector.
  void ByLabel(const Field& field, std::string_view key, std::string_view value, std::string_view whose) {
    if (Keep(NodesWith(index_.label(key), value))) return;
    StopAtLabel(field, key, value, fmt::format("{}={}", Shorten(key, 100), Shorten(value, 63)), left_.nodes, whose);
  }

  void ByAffinity(const Field& terms) {
    if (left_.obstacle || terms.size() == 0) return;
    NodeSet any;
    for (const Field term : terms.items()) {
      Field ignored;
      NodeSet nodes = left_.nodes;
      if (Passes(term, nodes, ignored)) any = any | nodes;
    }
    if (Keep(any)) return;
    Field last = terms;
    NodeSet before = left_.nodes;
    Passes(terms.item(0), before, last);
    if (!last["key"])
      return Stop(terms, "an empty term of a node affinity matches no node", "fill it in, or remove it");
    const Field values = last["values"];
    StopAtLabel(last, last["key"].text(), values.item(0).text(), Wording(last), before,
                terms.size() > 1 ? ", and the other terms match none either" : "");
  }

  void ByFlavor(const Field& field, const QueueConstraints::Choice& flavors) {
    // With no flavor at all, Kueue's own rule has spoken.
    if (left_.obstacle || flavors.empty()) return;
    NodeSet any;
    for (const QueueConstraints::Flavor& flavor : flavors) {
      NodeSet nodes = left_.nodes;
      for (const auto [key, value] : flavor.node_labels.members()) {
        nodes = nodes & NodesWith(index_.label(key), value.text());
      }
      any = any | nodes;
    }
    if (Keep(any)) return;
    std::vector<std::string> names;
    for (const QueueConstraints::Flavor& flavor : flavors) names.emplace_back(flavor.name);
    Stop(field,
         fmt::format("Kueue can give {} only the flavor{} {}, and no node that it may use has those labels",
                     pod_.Subject(), names.size() > 1 ? "s" : "", SomeOf(names)),
         "use another queue, or tell the platform team");
  }

 private:
  // False if that would leave none, and the caller must say why.
  bool Keep(const NodeSet& allowed) {
    if (left_.obstacle) return true;
    NodeSet both = left_.nodes & allowed;
    if (both.empty()) return false;
    left_.nodes = std::move(both);
    return true;
  }

  void Stop(const Field& field, std::string message, std::string fix) {
    left_ = {.obstacle = Obstacle{field, std::move(message), std::move(fix)}};
  }

  void StopAtLabel(const Field& field, std::string_view key, std::string_view value, std::string_view wanted,
                   const NodeSet& among, std::string_view whose) {
    const NodeIndex::Label& label = key == "metadata.name" ? index_.names() : index_.label(key);
    std::vector<std::string_view> values;
    for (const auto& [other, nodes] : label.by_value) {
      if (nodes.CountCommon(among, 1) > 0) values.emplace_back(other);
    }
    const std::string none = among.size() == index_.size() ? "no node"
                                                           : fmt::format("of the {} that {} may otherwise use, none",
                                                                         Count(among.size(), "node"), pod_.Subject());
    std::string message = fmt::format("{} has {}{}", none, wanted, whose);
    std::string fix = "change the selector to match `kubectl get nodes --show-labels`";
    if (!values.empty()) {
      message +=
          fmt::format("; there {} {}", values.size() == 1 ? "is" : "are", SomeOf({values.begin(), values.end()}));
      fix = "select one of those";
      // Two racks or hosts differ by a digit, and neither is a misspelling of the other.
      if (values.size() <= kFewValues && std::ranges::count(values, value) == 0)
        fix = SuggestClosest(value, values, fix);
    } else if (label.nodes.empty()) {
      std::vector<std::string_view> keys;
      for (const auto& [other, ignored] : index_.labels()) keys.emplace_back(other);
      fix = SuggestClosest(key, keys, fix);
    }
    Stop(field, std::move(message), std::move(fix));
  }

  NodeSet Matching(const NodeIndex::Label& label, const Field& requirement, const NodeSet& among) {
    const std::string_view operation = requirement["operator"].text();
    if (operation == "Exists") return among & label.nodes;
    if (operation == "DoesNotExist") return among - label.nodes;
    const bool compares = operation == "Gt" || operation == "Lt";
    // Past the budget a constraint is taken to pass.
    steps_ += 1 + (compares ? label.by_value.size() : requirement["values"].size());
    if (steps_ > kMostSteps) return among;
    NodeSet listed;
    if (compares) {
      for (const auto& [value, nodes] : label.by_value) {
        if (Satisfies(value, requirement)) listed = listed | nodes;
      }
    } else {
      for (const Field value : requirement["values"].items()) listed = listed | NodesWith(label, value.text());
    }
    return operation == "NotIn" ? among - listed : among & listed;
  }

  // If not, `nodes` are those that were left before `last` ruled them out.
  bool Passes(const Field& term, NodeSet& nodes, Field& last) {
    for (const bool by_name : {false, true}) {
      for (const Field requirement : term[by_name ? "matchFields" : "matchExpressions"].items()) {
        last = requirement;
        NodeSet matching =
            Matching(by_name ? index_.names() : index_.label(requirement["key"].text()), requirement, nodes);
        if (matching.empty()) return false;
        nodes = std::move(matching);
      }
    }
    return term["matchExpressions"].size() + term["matchFields"].size() > 0;
  }

  static constexpr size_t kFewValues = 8;
  static constexpr size_t kMostSteps = 2000;

  const NodeIndex& index_;
  const Pod& pod_;
  Selected left_;
  size_t steps_ = 0;
};

}  // namespace

Selected SelectNodes(PlannedJob& at, const QueueConstraints& queue, const Pod& pod, const NodeIndex& index,
                     bool as_configured) {
  const Field spec = pod.role->spec;
  Narrowing narrowing(index, pod);
  narrowing.ByName(spec["nodeName"]);
  for (const auto [key, value] : spec["nodeSelector"].members()) narrowing.ByLabel(value, key, value.text(), "");
  narrowing.ByAffinity(
      spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"]);
  for (const auto [key, value] : pod.runtime_class.object["scheduling"]["nodeSelector"].members()) {
    narrowing.ByLabel(spec["runtimeClassName"], key, value.text(), ", which its RuntimeClass asks for");
  }
  if (const Field label = queue.queue; label || as_configured) {
    for (const QueueConstraints::Choice& choice : queue.ChoicesOf(pod)) narrowing.ByFlavor(label, choice);
  }
  const Field of_namespace =
      at.cluster.namespace_object()["metadata"]["annotations"]["scheduler.alpha.kubernetes.io/node-selector"];
  if (as_configured && of_namespace) {
    for (const std::string_view pair : Split(of_namespace.text(), ',')) {
      const size_t equals = pair.find('=');
      if (equals == std::string_view::npos) continue;
      narrowing.ByLabel(spec["nodeSelector"], Trim(pair.substr(0, equals)), Trim(pair.substr(equals + 1)),
                        ", which its namespace asks for");
    }
  }
  return narrowing.Take();
}

}  // namespace jobgate::fit
