#include "validate/schema/json_schema_keywords.h"

#include <re2/re2.h>

#include <valijson/constraint_builder.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "base/budget.h"
#include "base/failure.h"
#include "base/keyed_hash.h"
#include "base/text.h"
#include "cel/pattern.h"
#include "job/identity.h"

namespace jobgate {
namespace {

using valijson::adapters::Adapter;

// What valijson needs to copy a constraint.
template <typename Derived>
class OwnConstraint : public valijson::constraints::PolyConstraint {
  Constraint* cloneInto(void* memory) const override {
    return new (memory) Derived(static_cast<const Derived&>(*this));
  }
  size_t sizeOf() const override { return sizeof(Derived); }
};

template <typename Constraint>
struct OwnBuilder : valijson::ConstraintBuilder {
  valijson::constraints::Constraint* make(const Adapter& argument) const override { return new Constraint(argument); }
};

class Re2Constraint : public OwnConstraint<Re2Constraint> {
 public:
  explicit Re2Constraint(const Adapter& pattern) : pattern_(cel::CompilePattern(pattern.getString(), Budget::Spend)) {
    if (pattern_->error_code() == RE2::ErrorPatternTooLarge)
      pattern_ = std::make_shared<RE2>(pattern.getString(), RE2::Quiet);
    if (!pattern_->ok()) {
      throw Failure(
          fmt::format("the pattern {} is not valid RE2: {}", Quote(pattern_->pattern()), Printable(pattern_->error())));
    }
  }

  bool validate(const Adapter& target, const ValijsonContext& context,
                valijson::ValidationResults* results) const override {
    if (!target.isString()) return true;
    const std::string text = target.getString();
    Budget::Spend(text.size() * static_cast<size_t>(pattern_->ProgramSize()) / 4);
    if (RE2::PartialMatch(text, *pattern_)) return true;
    if (results != nullptr) results->pushError(context, "pattern");
    return false;
  }

 private:
  std::shared_ptr<const RE2> pattern_;
};

// Equal values, and no others, get the same text.
void AppendCanonical(const Adapter& value, std::string& text) {
  if (value.isArray()) {
    text += '[';
    value.applyToArray([&](const Adapter& item) {
      AppendCanonical(item, text);
      return true;
    });
  } else if (value.isObject()) {
    text += '{';
    value.applyToObject([&](const std::string& key, const Adapter& member) {
      text += fmt::format("{}:{}", key.size(), key);
      AppendCanonical(member, text);
      return true;
    });
  } else if (value.isString()) {
    const std::string string = value.getString();
    text += fmt::format("s{}:{}", string.size(), string);
  } else if (value.isNumber()) {
    text += fmt::format("n{}", value.getNumber());
  } else if (value.isBool()) {
    text += value.getBool() ? 't' : 'f';
  }
  text += ';';
}

// valijson's own compares each item with every other.
class UniqueItemsConstraint : public OwnConstraint<UniqueItemsConstraint> {
 public:
  explicit UniqueItemsConstraint(const Adapter& wanted) : wanted_(wanted.getBool()) {}

  bool validate(const Adapter& target, const ValijsonContext& context,
                valijson::ValidationResults* results) const override {
    if (!wanted_ || !target.isArray()) return true;
    TextSet<std::string> seen;
    bool unique = true;
    target.applyToArray([&](const Adapter& item) {
      std::string text;
      AppendCanonical(item, text);
      const auto [kept, is_new] = seen.insert(std::move(text));
      if (!is_new && results != nullptr) results->pushError(context, fmt::format("repeats {:x}", HashText(*kept)));
      unique = unique && is_new;
      return unique || results != nullptr;
    });
    return unique;
  }

 private:
  bool wanted_;
};

// valijson's own does not say which keys fail.
class PropertyNamesConstraint : public OwnConstraint<PropertyNamesConstraint> {
 public:
  explicit PropertyNamesConstraint(const Adapter& schema_text) {
    CompileSafeSchema(ParseJson(schema_text.getString()), *schema_);
  }

  bool validate(const Adapter& target, const ValijsonContext& context,
                valijson::ValidationResults* results) const override {
    if (!target.isObject()) return true;
    bool valid = true;
    target.applyToObject([&](const std::string& key, const Adapter& /*member*/) {
      const Json name = key;
      if (valijson::Validator().validate(*schema_, JsonAdapter(name), nullptr)) return true;
      valid = false;
      if (results != nullptr) results->pushError(context, "key " + Fingerprint(*MakeDocument(name)));
      return results != nullptr;
    });
    return valid;
  }

 private:
  std::shared_ptr<valijson::Schema> schema_ = std::make_shared<valijson::Schema>();
};

}  // namespace

void CompileSafeSchema(const Json& safe, valijson::Schema& schema) {
  valijson::SchemaParser parser(valijson::SchemaParser::kDraft7);
  // The parser deletes these.
  parser.addConstraintBuilder(std::string(kRe2Keyword), new OwnBuilder<Re2Constraint>);
  parser.addConstraintBuilder(std::string(kUniqueKeyword), new OwnBuilder<UniqueItemsConstraint>);
  parser.addConstraintBuilder(std::string(kKeysKeyword), new OwnBuilder<PropertyNamesConstraint>);
  parser.populateSchema(JsonAdapter(safe), schema);
}

}  // namespace jobgate
