#include "validate/schema/schema.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/keyed_hash.h"
#include "base/text.h"
#include "base/time.h"
#include "kube/quantity.h"
#include "validate/checks.h"
#include "validate/schema/messages.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

constexpr Rule kSchemaRules[] = {
    {{.id = "schema/type",
      .why = "The API server refuses a value of the wrong type. With no CRD schema, it stalls the operator instead.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {replicas: \"2\", template: ...}}}}",
      .fix = "Write the type that the field takes. Quote a number or a yes that is meant as text."}},
    {{.id = "schema/unknown-field",
      .why = "kubectl refuses a field that the CRD does not know, and laxer clients drop it without a word. Only lint "
             "refuses it: the webhook trusts the cluster's CRD, which may be newer. On a 2017 TfJob it is a warning.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {replica: 2, template: ...}}}}",
      .fix = "Correct the spelling or the indentation. For a newer operator, give lint its CRD with --crd."}},
    {{.id = "schema/required",
      .why = "The API server refuses an object without a field that its schema requires.",
      .example = "{kind: JAXJob, spec: {runPolicy: {backoffLimit: 3}}}",
      .fix = "Add the field."}},
    {{.id = "schema/value",
      .why = "The API server refuses a value outside the range, length, pattern or choices that the schema gives.",
      .example = "{apiVersion: kubeflow.org/v2beta1, kind: MPIJob, spec: {mpiImplementation: OpenMpi, mpiReplicaSpecs: "
                 "{Launcher: {template: ...}}}}",
      .fix = "Use a value that the message offers."}},
    {{.id = "schema/quantity",
      .why = "An amount must be a Kubernetes quantity. A CRD takes it as a whole number or a string, never as 0.5.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {template: {spec: {containers: [{name: jax, image: "
                 "\"jax:1\", resources: {limits: {memory: 16GB}}}]}}}}}}",
      .fix = "Write 16Gi or 16G, and 500m or \"0.5\"."}},
    {{.id = "schema/repeated-item",
      .why = "The CRD keys some lists, such as env by name and volumeMounts by path, and refuses a repeated key.",
      .example = "{kind: JAXJob, spec: {jaxReplicaSpecs: {Worker: {template: {spec: {containers: [{name: jax, image: "
                 "\"jax:1\", env: [{name: LR, value: a}, {name: LR, value: b}]}]}}}}}}",
      .fix = "Keep one of the two items."}},
};
// These are in the order of kSchemaRules.
enum SchemaRule { kWrongType, kUnknownField, kRequired, kBadValue, kBadQuantity, kRepeatedItem };

unsigned TypeOf(const Field& value) {
  if (value.is_string()) return kStringType;
  if (value.is_object()) return kObjectType;
  if (value.is_array()) return kArrayType;
  if (value.is_number()) return value.integer() ? kIntegerType : kFractionType;
  return value ? kBooleanType : kNullType;
}

// Says whether it is the likes of "Gi", which a template leaves when its number is unset.
bool LacksOnlyDigits(std::string_view quantity) {
  std::string text(quantity);
  return !text.empty() && Quantity::Parse(text.insert(text[0] == '+' || text[0] == '-' ? 1 : 0, "0")).has_value();
}

class SchemaWalk {
 public:
  SchemaWalk(const SchemaOptions& options, Findings& out) : options_(options), out_(out) {}

  void Check(const SchemaNode& schema, const Field& value) {
    const unsigned type = TypeOf(value);
    if (schema.format == SchemaNode::Format::kQuantity && (type & (kStringType | kIntegerType | kFractionType)) != 0) {
      return CheckQuantity(schema, value, type);
    }
    if ((schema.types & type) == 0)
      return Refuse(kWrongType, value, WordWrongType(value, schema, maps_.empty() ? Field() : maps_.back().field));
    if (type == kObjectType) CheckMap(schema, value);
    if (type == kArrayType) CheckList(schema, value);
    CheckFormat(schema, value);
    for (const ValueConstraint& constraint : schema.constraints) {
      if (type != kNullType && !constraint.Accepts(value.cell())) {
        return Refuse(kBadValue, value, WordFailedConstraint(value, constraint));
      }
    }
  }

 private:
  void Refuse(SchemaRule rule, const Field& at, Wording wording) {
    out_.Begin(kSchemaRules[rule]);
    Finding& finding = out_.Error(at, std::move(wording.message), std::move(wording.fix));
    finding.edit = std::move(wording.edit);
    // With no CRD to refuse it, such a value would be stored, and the operator could then decode no job at all.
    finding.crashes_operator = !options_.enforced_by_crd;
    out_.MarkBroken(at.origin().path);
  }

  void CheckQuantity(const SchemaNode& schema, const Field& value, unsigned type) {
    const std::optional<Quantity> quantity = Quantity::Read(value);
    if (!quantity && !options_.enforced_by_crd && LacksOnlyDigits(value.text())) {
      out_.Begin(kSchemaRules[kBadQuantity]);
      out_.Warn(value, fmt::format("{} has no digits, and is read as 0", Show(value)), "write an amount such as 16Gi");
      return;
    }
    // A CRD's pattern takes no spaces, though a decoder does.
    const bool padded = options_.enforced_by_crd && Trim(value.text()) != value.text();
    if (!quantity || padded) return Refuse(kBadQuantity, value, WordBadQuantity(value));
    if ((schema.types & type) != 0 || !options_.enforced_by_crd || options_.fractional_quantities) return;
    const std::string message = fmt::format("the CRD takes no bare fraction such as {}", Show(value));
    Refuse(kBadQuantity, value,
           FieldName(value).find('/') != std::string::npos
               ? Wording{message, "use a whole number: a device cannot be split"}
               : Wording{message, fmt::format("write {}, or put it in quotes", quantity->str()),
                         FieldEdit{FieldEdit::Action::kQuote, value.ToJson()}});
  }

  void CheckFormat(const SchemaNode& schema, const Field& value) {
    using Int32 = std::numeric_limits<int32_t>;
    if (schema.format == SchemaNode::Format::kInt32) {
      const int64_t number = value.integer().value_or(0);
      if (number >= Int32::min() && number <= Int32::max()) return;
      Refuse(kBadValue, value,
             {fmt::format("{} does not fit the 32 bits of {}", number, FieldName(value)), "use a smaller number"});
    } else if (schema.format == SchemaNode::Format::kDateTime && value.is_string() && !ParseTime(value.text())) {
      Refuse(kBadValue, value, {fmt::format("{} is not a time", Show(value)), "write it as 2026-01-31T12:00:00Z"});
    }
  }

  void CheckMap(const SchemaNode& schema, const Field& map) {
    maps_.push_back({&schema, map});
    for (const auto [key, value] : map.members()) {
      if (const SchemaLink* property = schema.FindProperty(key)) {
        Check(**property, value);
      } else if (schema.other_properties != nullptr) {
        Check(*schema.other_properties, value);
      } else if (schema.closed && options_.unknown_fields != UnknownFields::kIgnore) {
        ReportUnknown(key, value);
      }
    }
    if (schema.closed && schema.other_properties == nullptr && options_.unknown_fields != UnknownFields::kIgnore) {
      // In {value:} the colon is a part of the key, which has no value.
      for (const Cell& member : map.cell().children()) {
        if (member.is_null() && member.key().ends_with(':')) ReportUnknown(member.key(), map[member.key()]);
      }
    }
    maps_.pop_back();
    if (!options_.enforced_by_crd) return;  // A decoder requires nothing, and the pod rules know what a pod does.
    for (const std::string_view name : schema.required) {
      if (map[name] || !DefaultOf(schema, name).is_null()) continue;
      Refuse(kRequired, map[name], {fmt::format("{} is missing", name), fmt::format("add {}", name)});
    }
  }

  void ReportUnknown(std::string_view key, const Field& value) {
    // Guessing is slow, and past the limit nobody would read it.
    FieldGuess guess = !out_.is_flooded() ? GuessField(key, maps_) : FieldGuess();
    if (options_.unknown_fields == UnknownFields::kWarn) {
      out_.Begin(kSchemaRules[kUnknownField]);
      out_.Warn(value, fmt::format("the operator ignores the unknown field {}", Quote(key)), std::move(guess.fix))
          .edit = std::move(guess.edit);
      return;
    }
    Refuse(kUnknownField, value,
           {fmt::format("{} is not a field here", Quote(key)), std::move(guess.fix), std::move(guess.edit)});
    if (guess.meant) out_.MarkBroken(std::move(*guess.meant));
  }

  static const Cell& DefaultOf(const SchemaNode& schema, std::string_view name) {
    const auto property = schema.properties.find(name);
    return property == schema.properties.end() ? kMissingCell : *property->second->default_value;
  }

  // With no CRD to refuse it, a null in one of a pod's lists is decoded as an empty item, which the pod rules judge.
  bool TakesNullItems() const {
    const auto is_pod = [](const Enclosing& map) { return map.schema->properties.contains("containers"); };
    return !options_.enforced_by_crd && std::ranges::any_of(maps_, is_pod);
  }

  void CheckList(const SchemaNode& schema, const Field& list) {
    if (schema.items == nullptr) return;
    for (const Field item : list.items()) {
      if (item || !TakesNullItems()) Check(*schema.items, item);
    }
    if (options_.enforced_by_crd && list.size() > 1 && (schema.is_set || !schema.list_keys.empty())) {
      CheckRepeats(schema, list);
    }
  }

  static const Cell& KeyOf(const SchemaNode& schema, const Cell& item, std::string_view key) {
    const Cell* written = item.Find(key);
    return written != nullptr && !written->is_null() ? *written : DefaultOf(*schema.items, key);
  }

  // Returns nothing if the item lacks a key, which is reported as missing.
  static std::optional<size_t> HashOf(const SchemaNode& schema, const Cell& item) {
    // 80 and "80" differ, so their hashes must.
    const auto hash = [](const Cell& value) {
      return value.is_string() ? KeyedHash()(value.text()) : ~KeyedHash()(DumpJson(value));
    };
    if (schema.is_set) return hash(item);
    size_t sum = 0;
    for (const std::string_view key : schema.list_keys) {
      const Cell& value = KeyOf(schema, item, key);
      if (value.is_null() || (value.is_string() && value.text().empty() && schema.list_keys.size() == 1)) return {};
      sum = 31 * sum + hash(value);
    }
    return sum;
  }

  void CheckRepeats(const SchemaNode& schema, const Field& list) {
    const std::span<const Cell> items = list.cell().children();
    const auto are_same = [&](const Cell& one, const Cell& other) {
      return schema.is_set ? one == other : std::ranges::all_of(schema.list_keys, [&](std::string_view key) {
        return KeyOf(schema, one, key) == KeyOf(schema, other, key);
      });
    };
    // The table is at most half full. A TextSet would allocate for each item.
    struct Slot {
      const Cell* item = nullptr;
      size_t hash = 0;
    };
    std::vector<Slot> slots(std::bit_ceil(2 * items.size()));
    const auto is_repeat = [&](const Cell& item, size_t hash) {
      for (size_t at = hash;; ++at) {
        Slot& slot = slots[at & (slots.size() - 1)];
        if (slot.item == nullptr) {
          slot = {&item, hash};
          return false;
        }
        if (slot.hash == hash && are_same(*slot.item, item)) return true;
      }
    };
    for (size_t index = 0; index < items.size(); ++index) {
      const std::optional<size_t> hash = HashOf(schema, items[index]);
      if (!hash || !is_repeat(items[index], *hash)) continue;
      const Field repeated = schema.is_set ? list.item(index) : list.item(index)[schema.list_keys[0]];
      Refuse(kRepeatedItem, repeated,
             {fmt::format("{} is in {} twice", Show(repeated), FieldName(list)), "remove or change one of the two"});
    }
  }

  const SchemaOptions& options_;
  Findings& out_;
  std::vector<Enclosing> maps_;
};

}  // namespace

void Schema::Check(const Field& root, const SchemaOptions& options, Findings& out) const {
  SchemaWalk(options, out).Check(*root_, root);
}

RuleTable SchemaRules() { return kSchemaRules; }

}  // namespace jobgate
