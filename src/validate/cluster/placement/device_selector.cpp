#include "validate/cluster/placement/device_selector.h"

#include <re2/re2.h>

#include <map>

#include "base/failure.h"
#include "base/text.h"
#include "kube/device_index.h"

namespace jobgate::fit {
namespace {

cel::Value ValueOfAttribute(const Field& attribute, cel::Evaluation& evaluation) {
  if (attribute["string"].is_string()) return cel::Value::String(attribute["string"].text());
  if (const std::optional<int64_t> number = attribute["int"].integer()) return cel::Value::Int(*number);
  if (const std::optional<bool> flag = attribute["bool"].boolean()) return cel::Value::Bool(*flag);
  if (attribute["version"].is_string()) {
    static const cel::Expression kVersion("semver(text)", std::array{cel::Variable{"text"}});
    return kVersion.Evaluate(std::array{cel::Value::String(attribute["version"].text())}, evaluation);
  }
  // In v1beta1 too, a capacity keeps its amount here.
  if (const std::optional<Quantity> amount = Quantity::Read(attribute["value"]))
    return evaluation.Keep(cel::Type::kQuantity, cel::Amount{*amount, amount->is_whole()});
  return evaluation.Error("its type is unknown");
}

// Holds the attributes, or the capacities, that a device has in one domain.
class DomainRecord : public cel::Record {
 public:
  DomainRecord(const SliceDevice& device, cel::Evaluation& evaluation) : device_(&device), evaluation_(&evaluation) {}

  void Add(std::string_view name, std::string_view key, const Field& value) {
    shape_.fields.push_back({std::string(name)});
    members_.emplace_back(key, value);
  }
  cel::Value value() const { return cel::Value::View(*this, shape_); }

  std::optional<cel::Value> MemberAt(size_t index) const override {
    device_->NoteRead(members_[index].first);
    return ValueOfAttribute(members_[index].second, *evaluation_);
  }

 private:
  const SliceDevice* device_;
  cel::Evaluation* evaluation_;
  cel::Shape shape_{.types = cel::Only(cel::Type::kMap)};
  std::vector<std::pair<std::string_view, Field>> members_;
};

// Stands for `device.attributes` or `device.capacity`.
class DomainMap {
 public:
  DomainMap(const SliceDevice& device, const char* group, const std::vector<std::string>& named,
            cel::Evaluation& evaluation) {
    for (const std::string& domain : named) records_.try_emplace(domain, device, evaluation);
    for (const auto [key, value] : device.fields()[group].members()) {
      const size_t slash = key.find('/');
      const std::string_view domain = slash == std::string_view::npos ? device.driver() : key.substr(0, slash);
      records_.try_emplace(domain, device, evaluation).first->second.Add(key.substr(slash + 1), key, value);
    }
    for (const auto& [domain, record] : records_) entries_.push_back({cel::Value::String(domain), record.value()});
  }

  cel::Value value() const { return cel::Value::Map(entries_); }

 private:
  std::map<std::string_view, DomainRecord> records_;
  std::vector<cel::Entry> entries_;
};

}  // namespace

SliceDevice::SliceDevice(std::string_view driver, const Field& device, ReadColumns& read)
    : driver_(driver), fields_(DeviceFields(device)), read_(&read) {}

void SliceDevice::NoteRead(std::string_view key) const { read_->insert(HashText(key)); }

Field SliceDevice::Find(std::string_view group, std::string_view name) const {
  const auto qualified = [this](std::string_view key) {
    const size_t slash = key.find('/');
    return std::pair(slash == std::string_view::npos ? driver_ : key.substr(0, slash), key.substr(slash + 1));
  };
  for (const auto [key, value] : fields_[group].members()) {
    if (qualified(key) != qualified(name)) continue;
    NoteRead(key);
    return value;
  }
  return {};
}

DeviceSelector::DeviceSelector(std::string_view source) {
  constexpr size_t kMostBytes = size_t{10} << 10;  // The API server takes no more.
  constexpr size_t kMostDomains = 16;
  static const RE2 kDomain(R"(\.(?:attributes|capacity)\s*\[\??\s*["']([^"']+)["'])");
  if (source.size() > kMostBytes) return;
  std::set<std::string> domains;
  re2::StringPiece rest(source.data(), source.size());
  for (std::string domain; RE2::FindAndConsume(&rest, kDomain, &domain);) domains.insert(domain);
  if (domains.size() > kMostDomains) return;
  static const RE2 kWholeMap(R"(\.(attributes|capacity)\b\s*([^\s\[]|$))");
  reads_whole_maps_ = RE2::PartialMatch({source.data(), source.size()}, kWholeMap);
  if (!reads_whole_maps_) domains_.assign(domains.begin(), domains.end());
  try {
    expression_.emplace(source, std::array{cel::Variable{"device"}});
  } catch (const Failure&) {
    return;  // A later Kubernetes may have a function that jobgate lacks.
  }
}

DeviceSelector::Result DeviceSelector::Test(const SliceDevice& device, int64_t& cost) const {
  using Answer = Result::Answer;
  if (!expression_) return {};
  constexpr int64_t kMostCost = 50'000;
  constexpr int64_t kCostOfMember = 8;
  cel::Evaluation evaluation(kMostCost);
  const DomainMap attributes(device, "attributes", domains_, evaluation);
  const DomainMap capacity(device, "capacity", domains_, evaluation);
  const std::array<cel::Entry, 4> members = {
      {{cel::Value::String("driver"), cel::Value::String(device.driver())},
       {cel::Value::String("attributes"), attributes.value()},
       {cel::Value::String("capacity"), capacity.value()},
       {cel::Value::String("allowMultipleAllocations"),
        cel::Value::Bool(device.fields()["allowMultipleAllocations"].is_true())}}};
  const cel::Value result = expression_->Evaluate(std::array{cel::Value::Map(members)}, evaluation);
  cost += evaluation.cost() + kCostOfMember * static_cast<int64_t>(4 + device.fields()["attributes"].size());
  if (result.is(cel::Type::kBool)) return {result.is_true() ? Answer::kYes : Answer::kNo};
  if (!result.is_error()) return {};
  // Any other error may be jobgate's alone. So may that of a domain whose name the expression works out.
  static const RE2 kLacksAttribute(R"(^(device\.(attributes|capacity)\s*\[[^\]]*\]|\w+) has no key)");
  std::string error = cel::ErrorText(result);
  if (reads_whole_maps_ || error.starts_with("device has") || !RE2::PartialMatch(error, kLacksAttribute)) return {};
  return {Answer::kAborts, std::move(error)};
}

}  // namespace jobgate::fit
