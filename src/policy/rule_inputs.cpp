#include "policy/rule_inputs.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "base/budget.h"
#include "cel/collections.h"
#include "job/identity.h"

namespace jobgate {
namespace {

constexpr std::string_view kRolesPart = "roles";

// kubectl and jobgate rewrite these whatever else changes.
bool IsBookkeeping(std::string_view key) {
  return key == kLastAppliedAnnotation || (key.starts_with("jobgate.dev/") && key != kDeadlineAnnotation);
}

const void* AddressOf(const cel::Value& map) { return map.elements<cel::Entry>().data(); }

// Writes down each value that is read, with its key, and once. What is absent shows by having no line. What is read of
// a role or a container goes on a page of its own, so that it can go away and leave the other pages as they were.
class ReadLog : public cel::Witness {
 public:
  explicit ReadLog(const JobLayout& layout) : layout_(layout) {}

  void Saw(const cel::Value& from, std::string_view key, const cel::Value* found, const Cell* cell) override {
    opened_.insert(AddressOf(from));
    if (found == nullptr || IsBookkeeping(key)) return;
    const auto owner = part_of_.find(AddressOf(from));
    // A map that the expression made holds only what was read before.
    if (owner == part_of_.end() && from.is(cel::Type::kMap) && from.storage() == cel::Value::Storage::kValues) return;
    // An empty list counts as absent, which it is to Kubernetes.
    if (found->is(cel::Type::kList) && cel::ListSize(*found) == 0) return;
    const std::string_view outer = owner != part_of_.end() ? owner->second : std::string_view();
    if (const auto role = unread_roles_.extract(AddressOf(from))) WriteSize(outer, "position", role.mapped());

    const std::string_view own = PartOf(from, key, *found, cell);
    const std::string_view part = own.empty() ? outer : own;
    if (found->is(cel::Type::kMap) || found->is(cel::Type::kList)) part_of_[AddressOf(*found)] = part;
    if (!written_.emplace(part, AddressOf(from), key, cell).second) return;
    if (!own.empty() && found->is(cel::Type::kList)) {
      WriteSize(part, key, cel::ListSize(*found));
      if (cell == nullptr) NoteRoles(*found);
    } else if (!own.empty() && from.is(cel::Type::kList)) {
      // Removing an item lowers the positions of others, but a swap raises one, and a rule may ask for the first.
      WriteSize(part, "position", static_cast<size_t>(cell - from.content<Cell>().children().data()));
    } else {
      Write(part, from, key, *found, cell);
    }
  }

  RuleInputs Finish() {
    constexpr size_t kDigits = 32;
    RuleInputs inputs;
    for (auto& [part, page] : pages_) {
      std::string text(part);
      for (const Line& line : page.lines) {
        // A map counts by what is read in it. Only where nothing is does it count by being there, as in has().
        if (line.map == nullptr || !opened_.contains(line.map)) text += line.text + '\n';
      }
      if (part.empty()) {
        inputs.digest = Sha256(text);
        inputs.sizes.whole = std::move(page.sizes);
      } else if (text.size() > part.size()) {
        Budget::Spend(sizeof(Page) + kDigits + page.sizes.size() * sizeof(double));
        inputs.sizes.parts.emplace(Sha256(text).substr(0, kDigits), std::move(page.sizes));
      }
    }
    return inputs;
  }

 private:
  struct Line {
    std::string text;
    const void* map = nullptr;
  };
  struct Page {
    std::vector<Line> lines;
    std::vector<double> sizes;
  };

  // Returns the name of the part that `found` is itself, or nothing.
  std::string_view PartOf(const cel::Value& from, std::string_view key, const cel::Value& found,
                          const Cell* cell) const {
    if (layout_.roles.empty()) return {};
    if (from.storage() == cel::Value::Storage::kRecord && key == "roles") return kRolesPart;
    if (cell == nullptr) return {};
    if (const auto part = layout_.parts.find(cell); part != layout_.parts.end()) return part->second;
    return found.is(cel::Type::kList) && layout_.parts.contains(cell->children().data()) ? kRolesPart
                                                                                         : std::string_view();
  }

  // The items of `job.roles` are records, which a Witness sees only once they are opened.
  void NoteRoles(const cel::Value& list) {
    const std::span<const cel::Value> roles = list.elements<cel::Value>();
    for (size_t i = 0; i < roles.size(); ++i) {
      part_of_[AddressOf(roles[i])] = layout_.roles[i];
      unread_roles_[AddressOf(roles[i])] = i;
    }
  }

  void WriteSize(std::string_view part, std::string_view key, size_t size) {
    Page& page = pages_[part];
    page.lines.push_back({fmt::format("{}:{} count", key.size(), key)});
    page.sizes.push_back(static_cast<double>(size));
  }

  void Write(std::string_view part, const cel::Value& from, std::string_view key, const cel::Value& found,
             const Cell* cell) {
    Page& page = pages_[part];
    Line& line = page.lines.emplace_back(Line{fmt::format("{}:{} ", key.size(), key)});
    if (const std::optional<double> size = SizeOf(found, cell)) {
      page.sizes.push_back(*size);
      line.text += "size";
    } else if (found.is(cel::Type::kMap)) {
      if (from.is(cel::Type::kMap)) line.map = AddressOf(found);
    } else if (found.is(cel::Type::kList)) {
      line.text += fmt::format("list {}", cel::ListSize(found));
    } else if (cell != nullptr) {
      line.text += DumpJson(*cell);
    } else if (found.is(cel::Type::kString)) {
      line.text += DumpJson(found.text());
    } else {
      line.text += found.is_true() ? "true" : "other";
    }
  }

  // The model's own numbers are all counts of pods or GPUs.
  std::optional<double> SizeOf(const cel::Value& value, const Cell* cell) const {
    if (value.is(cel::Type::kQuantity)) return value.content<cel::Amount>().quantity.approximate();
    if (cell == nullptr)
      return value.is(cel::Type::kInt) ? std::optional(static_cast<double>(value.integer())) : std::nullopt;
    if (!layout_.sizes.contains(cell)) return std::nullopt;
    const std::optional<Quantity> amount = Quantity::Read(Tree(*cell).root());
    return amount ? std::optional(amount->approximate()) : std::nullopt;
  }

  const JobLayout& layout_;
  std::map<std::string_view, Page> pages_ = {{"", Page()}};    // The page with no name is the job's own.
  std::unordered_map<const void*, std::string_view> part_of_;  // Of each map and list that was found.
  std::unordered_map<const void*, size_t> unread_roles_;
  std::set<std::tuple<std::string_view, const void*, std::string, const Cell*>> written_;
  std::unordered_set<const void*> opened_;
};

// A merged field is read both where it is and, through `object`, where the author wrote it.
Field WhereWritten(const Workload& job, const Field& field) { return job.root.at(field.origin().path); }

void AddSizeField(const Workload& job, const Field& field, JobLayout& layout) {
  if (!field) return;
  layout.sizes.insert(&field.cell());
  if (const Field written = WhereWritten(job, field)) layout.sizes.insert(&written.cell());
}

void AddPartField(const Workload& job, const Field& field, const std::string& name, JobLayout& layout) {
  if (!field.cell().is_structured()) return;
  layout.parts.emplace(&field.cell(), name);
  // What a runtime or an operator adds has its origin at something else.
  const Field written = field.origin().note.empty() ? WhereWritten(job, field) : Field();
  if (written.cell().type() == field.cell().type() && written["name"].text() == field["name"].text())
    layout.parts.emplace(&written.cell(), name);
}

}  // namespace

const JobLayout& InputsReader::layout() {
  if (layout_) return *layout_;
  JobLayout& found = layout_.emplace();
  const Workload& job = model_.job();
  const auto add_amounts = [&](const Field& resources) {
    for (const char* side : {"requests", "limits"}) {
      for (const auto [resource, amount] : resources[side].members()) AddSizeField(job, amount, found);
    }
  };
  for (const Role& role : job.roles) {
    const std::string name = found.roles.emplace_back(Sha256(role.name));
    AddPartField(job, role.field, name, found);
    for (const char* list : {"containers", "initContainers"}) AddPartField(job, role.spec[list], name + list, found);
    AddSizeField(job, role.replicas_field, found);
    AddSizeField(job, role.max_replicas_field, found);
    add_amounts(role.spec["resources"]);
    for (const Container& container : role.containers) {
      AddPartField(job, container.field, name + Sha256(container.name) + (container.init ? "init" : ""), found);
      add_amounts(container.field["resources"]);
    }
  }
  return found;
}

RuleInputs InputsReader::Of(const cel::Expression& expression, const RuleTarget& target, int64_t& budget) {
  // A line of the log takes far more memory than a step does.
  constexpr int64_t kMostCost = 50'000;
  constexpr size_t kBytesPerStep = 8;
  if (budget <= 0) return OfWholeJob();
  ReadLog log(layout());
  cel::Evaluation evaluation(std::min(budget, kMostCost), &log);
  model_.Rehearse(expression, target, evaluation);
  budget -= evaluation.cost();
  Budget::Spend(static_cast<size_t>(evaluation.cost()) * kBytesPerStep);
  return evaluation.exhausted() ? OfWholeJob() : log.Finish();
}

const RuleInputs& InputsReader::OfWholeJob() {
  if (whole_) return *whole_;
  const Field root = model_.job().root;
  Budget::Spend(Footprint(root.cell()));
  // Many findings may each hold a copy, so this has no parts.
  const JobLayout only_sizes{.sizes = layout().sizes};
  ReadLog log(only_sizes);
  cel::Evaluation evaluation(INT64_MAX, &log);
  const auto read = [&](std::string_view key, const Field& part) {
    if (!part) return;
    const cel::Value value = cel::FromCell(part.cell(), nullptr, evaluation);
    log.Saw(cel::Value(), key, &value, &part.cell());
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
