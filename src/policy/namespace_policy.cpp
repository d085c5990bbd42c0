#include "policy/namespace_policy.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "base/text.h"
#include "cel/expression.h"
#include "cel/pattern.h"

namespace jobgate {
namespace {

constexpr size_t kMaxDefaultValues = 100;
constexpr size_t kBytesPerPattern = size_t{256} << 10;

void CollectPatterns(const Field& schema, std::vector<Field>& patterns) {
  for (const Field item : schema.items()) CollectPatterns(item, patterns);
  for (const auto [key, value] : schema.members()) {
    if (key == "pattern" && value.is_string()) patterns.push_back(value);
    CollectPatterns(value, patterns);
  }
}

size_t MemoryOfPattern(const Field& pattern) { return std::max(kBytesPerPattern, cel::PatternWeight(pattern.text())); }

void RefuseLoosening(const Field& at, std::string_view what, Findings& faults) {
  faults.Error(at, fmt::format("a NamespacePolicy can only tighten, so it cannot {}", what),
               "remove it, or ask the platform team to put it in a Policy");
}

// A field that is not listed here is for the cluster's policies alone.
void CheckOnlyTightens(const Field& spec, Findings& faults) {
  for (const auto [key, value] : spec.members()) {
    if (Contains({"onInvalid", "onUnrunnable"}, key)) {
      if (value.text() == "Warn" || value.text() == "Audit")
        RefuseLoosening(value, fmt::format("set {} to {}", key, value.text()), faults);
    } else if (!key.starts_with("allowed") && !key.starts_with("forbid") &&
               !Contains({"match", "action", "priority", "queueSystem", "limits", "requiredLabels", "defaults", "rules",
                          "custom", "exceptions", "messages"},
                         key)) {
      RefuseLoosening(value, fmt::format("set {}, which is for the cluster to decide", Quote(key)), faults);
    }
  }
  for (const auto [id, level] : spec["rules"].members()) {
    if (level.text() != "error") RefuseLoosening(level, fmt::format("lower the rule {}", Quote(id)), faults);
  }
  for (const Field exception : spec["exceptions"].items()) {
    for (const Field id : exception["rules"].items()) {
      if (id.text().starts_with("policy/") || id.text().starts_with("custom/")) continue;
      RefuseLoosening(id, fmt::format("lift the built-in rule {}", Show(id)), faults);
    }
  }
}

}  // namespace

bool CheckNamespacePolicySpec(const Field& spec, Findings& faults) {
  CheckOnlyTightens(spec, faults);
  bool fits = true;
  const auto too_large = [&](const Field& at, std::string message, std::string fix) {
    faults.Error(at, "in a NamespacePolicy, " + std::move(message), std::move(fix));
    fits = false;
  };
  if (spec.Dump().size() > kMaxNamespaceSpecBytes) {
    too_large(spec, fmt::format("spec may be at most {} KiB", kMaxNamespaceSpecBytes >> 10), "shorten it");
  }
  if (CountValues(spec["defaults"].cell()) > kMaxDefaultValues) {
    too_large(spec["defaults"], fmt::format("defaults may hold at most {} values", kMaxDefaultValues), "remove some");
  }
  std::vector<Field> patterns;
  for (const Field rule : spec["custom"].items()) {
    CollectPatterns(rule["schema"], patterns);
    // References can make the work on a schema exponential in its size.
    const std::string schema = rule["schema"].Dump();
    if (schema.size() <= kMaxNamespaceSchemaBytes && schema.find(R"("$ref")") == std::string::npos) continue;
    too_large(rule["schema"],
              fmt::format("a schema may be at most {} KiB, with no $ref", kMaxNamespaceSchemaBytes >> 10),
              "write the rule as an expression");
  }
  // This comes before any schema is compiled, since each of its patterns could take megabytes.
  constexpr size_t kMostPatterns = kMaxNamespacePolicyMemory / kBytesPerPattern;
  size_t memory = 0;
  for (size_t i = 0; fits && i < patterns.size(); ++i) {
    memory += MemoryOfPattern(patterns[i]);
    if (memory <= kMaxNamespacePolicyMemory &&
        std::cmp_less_equal(cel::CompilePattern(patterns[i].text(), Budget::Spend)->options().max_mem(),
                            kBytesPerPattern)) {
      continue;
    }
    too_large(patterns[i],
              fmt::format("schemas may have {} patterns, each of at most {} KiB once compiled", kMostPatterns,
                          kBytesPerPattern >> 10),
              "use fewer patterns, and smaller counts in them");
  }
  return fits;
}

size_t MemoryOf(const CustomRule& rule, const Field& entry) {
  size_t bytes = 0;
  for (const auto& expression : {rule.expression, rule.message_expression})
    bytes += expression ? expression->footprint() : 0;
  std::vector<Field> patterns;
  CollectPatterns(entry["schema"], patterns);
  for (const Field& pattern : patterns) bytes += MemoryOfPattern(pattern);
  return bytes;
}

}  // namespace jobgate
