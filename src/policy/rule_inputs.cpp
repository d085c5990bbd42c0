#include "policy/rule_inputs.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/budget.h"
#include "cel/collections.h"
#include "job/identity.h"

namespace jobgate {
namespace {

using SizeFields = std::unordered_set<const Json*>;

// kubectl and jobgate rewrite these whatever else changes.
bool IsBookkeeping(std::string_view key) {
  return key == kLastAppliedAnnotation || (key.starts_with("jobgate.dev/") && key != kDeadlineAnnotation);
}

const void* AddressOf(const cel::Value& map) { return map.elements<cel::Entry>().data(); }

// Writes down each value that is read, with its key. What is absent shows by having no line.
class ReadLog : public cel::Witness {
 public:
  explicit ReadLog(const SizeFields& size_fields) : size_fields_(size_fields) {}

  void Saw(const cel::Value& from, std::string_view key, const cel::Value* found, const Json* json) override {
    opened_.insert(AddressOf(from));
    if (found == nullptr || IsBookkeeping(key)) return;
    Line& line = lines_.emplace_back(Line{fmt::format("{}:{} ", key.size(), key)});
    if (const std::optional<double> size = SizeOf(*found, json)) {
      sizes_.push_back(*size);
      line.text += "size";
    } else if (found->is(cel::Type::kMap)) {
      if (from.is(cel::Type::kMap)) line.map = AddressOf(*found);
    } else if (found->is(cel::Type::kList)) {
      line.text += fmt::format("list {}", cel::ListSize(*found));
    } else if (json != nullptr) {
      line.text += DumpJson(*json);
    } else if (found->is(cel::Type::kString)) {
      line.text += DumpJson(found->text());
    } else {
      line.text += found->is_true() ? "true" : "other";
    }
  }

  RuleInputs Finish() {
    std::string text;
    for (const Line& line : lines_) {
      // A map counts by what is read in it. Only where nothing is does it count by being there, as in has().
      if (line.map == nullptr || !opened_.contains(line.map)) text += line.text + '\n';
    }
    return {.digest = Sha256(text), .sizes = std::move(sizes_)};
  }

 private:
  struct Line {
    std::string text;
    const void* map = nullptr;
  };

  // The model's own numbers are all counts of pods or GPUs.
  std::optional<double> SizeOf(const cel::Value& value, const Json* json) const {
    if (value.is(cel::Type::kQuantity)) return value.content<cel::Amount>().quantity.approximate();
    if (json == nullptr)
      return value.is(cel::Type::kInt) ? std::optional(static_cast<double>(value.integer())) : std::nullopt;
    if (!size_fields_.contains(json)) return std::nullopt;
    const std::optional<Quantity> amount = Quantity::Read(Tree(*json).root());
    return amount ? std::optional(amount->approximate()) : std::nullopt;
  }

  const SizeFields& size_fields_;
  std::vector<Line> lines_;
  std::vector<double> sizes_;
  std::unordered_set<const void*> opened_;
};

// A merged field is read both where it is and, through `object`, where the author wrote it.
void AddSizeField(const Workload& job, const Field& field, SizeFields& fields) {
  if (!field) return;
  fields.insert(&field.json());
  Field written = job.root;
  const Path path = field.origin().path;
  for (const Path::Step& step : path.steps()) {
    const auto* key = std::get_if<std::string>(&step);
    written = key != nullptr ? written[std::string_view(*key)] : written.item(std::get<size_t>(step));
  }
  if (written) fields.insert(&written.json());
}

}  // namespace

const SizeFields& InputsReader::size_fields() {
  if (size_fields_) return *size_fields_;
  SizeFields& fields = size_fields_.emplace();
  const Workload& job = model_.job();
  const auto add_amounts = [&](const Field& resources) {
    for (const char* side : {"requests", "limits"}) {
      for (const auto [resource, amount] : resources[side].members()) AddSizeField(job, amount, fields);
    }
  };
  for (const Role& role : job.roles) {
    AddSizeField(job, role.replicas_field, fields);
    AddSizeField(job, role.max_replicas_field, fields);
    add_amounts(role.spec["resources"]);
    for (const Container& container : role.containers) add_amounts(container.field["resources"]);
  }
  return fields;
}

RuleInputs InputsReader::Of(const cel::Expression& expression, const RuleTarget& target, int64_t& budget) {
  // A line of the log takes far more memory than a step does.
  constexpr int64_t kMostCost = 50'000;
  constexpr size_t kBytesPerStep = 8;
  if (budget <= 0) return OfWholeJob();
  ReadLog log(size_fields());
  cel::Evaluation evaluation(std::min(budget, kMostCost), &log);
  model_.Rehearse(expression, target, evaluation);
  budget -= evaluation.cost();
  Budget::Spend(static_cast<size_t>(evaluation.cost()) * kBytesPerStep);
  return evaluation.exhausted() ? OfWholeJob() : log.Finish();
}

const RuleInputs& InputsReader::OfWholeJob() {
  if (whole_) return *whole_;
  const Field root = model_.job().root;
  Budget::Spend(Footprint(root.json()));
  ReadLog log(size_fields());
  cel::Evaluation evaluation(INT64_MAX, &log);
  const auto read = [&](std::string_view key, const Field& part) {
    if (!part) return;
    const cel::Value value = cel::FromJson(part.json(), nullptr, evaluation);
    log.Saw(cel::Value(), key, &value, &part.json());
    cel::ReadWhole(value, evaluation);
  };
  for (const auto [key, part] : root.members()) {
    if (key != "metadata" && key != "status") read(key, part);
  }
  for (const char* key : {"labels", "annotations"}) {
    for (const auto [name, value] : root["metadata"][key].members()) read(name, value);
  }
  return whole_.emplace(log.Finish());
}

}  // namespace jobgate
