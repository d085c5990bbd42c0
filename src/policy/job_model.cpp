#include "policy/job_model.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "cel/collections.h"
#include "job/plan/namespace_view.h"
#include "kube/store/cluster_types.h"
#include "policy/requirements.h"

namespace jobgate {
// This namespace has a name, since JobModel::Parts has members of these types.
namespace job_model {

using cel::Only;
using cel::Shape;
using cel::Type;
using cel::Value;
using MaybeValue = std::optional<Value>;

// resources['cpu'] is what the container asks for: its request, or else its limit.
const Cell* FindRequest(const Cell& resources, std::string_view name) {
  for (const char* side : {"requests", "limits"}) {
    const Cell* amounts = resources.Find(side);
    if (const Cell* amount = amounts != nullptr ? amounts->Find(name) : nullptr) return amount;
  }
  return nullptr;
}

// The order of a record's fields is that of its enum below.
struct ModelShapes {
  Cell empty{Cell::Type::kObject};
  Shape text{.types = Only(Type::kString)};
  Shape flag{.types = Only(Type::kBool)};
  Shape count{.types = Only(Type::kInt)};
  Shape amount{.types = Only(Type::kQuantity)};
  Shape texts{.types = Only(Type::kList), .element = &text};
  Shape text_map{.types = Only(Type::kMap), .element = &text};
  Shape texts_map{.types = Only(Type::kMap), .element = &texts};
  Shape amounts{.types = Only(Type::kMap), .element = &amount};
  Shape resources{.types = Only(Type::kMap),
                  .fields = {{"requests", &amounts}, {"limits", &amounts}, {"claims"}},
                  .element = &amount,
                  .find_elsewhere = FindRequest};
  Shape container{.types = Only(Type::kMap), .fields = {{"resources", &resources, "", &empty}}};
  Shape containers{.types = Only(Type::kList), .element = &container};
  Shape pod_spec{.types = Only(Type::kMap),
                 .fields = {{"containers", &containers}, {"initContainers", &containers}, {"resources", &resources}}};
  Shape pod{
      .types = Only(Type::kMap), .name = "pod", .fields = {{"metadata"}, {"spec", &pod_spec}, {"resources", &amounts}}};
  Shape role{.types = Only(Type::kMap),
             .name = "role",
             .fields = {{"name", &text},
                        {"replicas", &count},
                        {"gpus", &count},
                        {"resources", &amounts},
                        {"pod", &pod},
                        {"nodeValues", &texts_map},
                        {"sharedMemory", &flag}}};
  Shape roles{.types = Only(Type::kList), .element = &role};
  Shape job{.types = Only(Type::kMap),
            .name = "job",
            .fields = {{"kind", &text},
                       {"pods", &count},
                       {"gpus", &count},
                       {"resources", &amounts},
                       {"queue", &text},
                       {"roles", &roles}}};
  Shape user{.types = Only(Type::kMap),
             .name = "userInfo",
             .fields = {{"username", &text}, {"uid", &text}, {"groups", &texts}, {"extra", &texts_map}}};
  Shape request{.types = Only(Type::kMap),
                .name = "request",
                .fields = {{"operation", &text}, {"name", &text}, {"namespace", &text}, {"userInfo", &user}}};
  Shape metadata{.types = Only(Type::kMap),
                 .name = "the namespace's metadata",
                 .fields = {{"name", &text}, {"labels", &text_map}, {"annotations", &text_map}}};
  Shape namespace_object{.types = Only(Type::kMap), .name = "namespaceObject", .fields = {{"metadata", &metadata}}};
};

enum class PodField : uint8_t { kMetadata, kSpec, kResources };
enum class RoleField : uint8_t { kName, kReplicas, kGpus, kResources, kPod, kNodeValues, kSharedMemory };
enum class JobField : uint8_t { kKind, kPods, kGpus, kResources, kQueue, kRoles };
enum class RequestField : uint8_t { kOperation, kName, kNamespace, kUserInfo };

const ModelShapes& Shapes() {
  static const ModelShapes shapes;
  return shapes;
}

// Amounts by name, as a CEL map.
class AmountMap {
 public:
  explicit AmountMap(ResourceList amounts) : amounts_(std::move(amounts)) {
    for (const auto& [resource, amount] : amounts_) bulk_ += std::log1p(std::max(0.0, amount.approximate()));
  }

  const ResourceList& amounts() const { return amounts_; }
  // Grows with each amount, whatever its unit.
  double bulk() const { return bulk_; }
  Value value() {
    if (entries_.empty()) {
      contents_.reserve(amounts_.size());
      entries_.reserve(amounts_.size());
      for (const auto& [resource, amount] : amounts_) {
        entries_.push_back(
            {Value::String(resource), Value::Pointing(Type::kQuantity, &contents_.emplace_back(cel::Amount{amount}))});
      }
    }
    return Value::Map(entries_);
  }

 private:
  ResourceList amounts_;
  double bulk_ = 0;
  std::vector<cel::Amount> contents_;
  std::vector<cel::Entry> entries_;
};

// A record whose fields a member function of `Owner` gives.
template <typename Owner, MaybeValue (Owner::*kField)(size_t)>
class RecordOf : public cel::Record {
 public:
  explicit RecordOf(Owner* owner) : owner_(owner) {}
  MaybeValue MemberAt(size_t index) const override { return (owner_->*kField)(index); }

 private:
  Owner* owner_;
};

// What the expression that is being evaluated has read.
struct Trail {
  JobModel::Reads reads;
  // The last count, amount or placement, and whose it was; null for the job's.
  std::optional<RoleField> field;
  const Role* role = nullptr;
  bool queue = false;

  void Note(RoleField read, const Role* of) {
    field = read;
    role = of;
    queue = false;
  }
  Value Size(int64_t size) {
    reads.size = reads.size.value_or(0) + static_cast<double>(size);
    return Value::Int(size);
  }
  Value Amounts(AmountMap& amounts) {
    reads.size = reads.size.value_or(0) + amounts.bulk();
    return amounts.value();
  }
};

bool GetsOwnSharedMemory(const Role& role) {
  return HasSharedMemory(role, Field()) || std::ranges::any_of(role.containers, [](const Container& container) {
           return !container.init && MountsSharedMemory(container.field);
         });
}

class RoleModel {
 public:
  RoleModel(const Workload& job, const Role& role, Trail& trail) : job_(&job), role_(&role), trail_(&trail) {}
  RoleModel(const RoleModel&) = delete;

  Value value() const { return Value::View(record_, Shapes().role); }
  Value pod() const { return Value::View(pod_record_, Shapes().pod); }
  AmountMap& requests() {
    if (!requests_) {
      ResourceList amounts = PodRequests(*role_);
      const int64_t claims = CountClaims(role_->spec);
      if (claims > 0) amounts.Set(kResourceClaims, Quantity(claims));
      requests_.emplace(std::move(amounts));
    }
    return *requests_;
  }

 private:
  MaybeValue ReadRole(size_t index) {
    const auto field = static_cast<RoleField>(index);
    if (field != RoleField::kName) trail_->Note(field, role_);
    switch (field) {
      case RoleField::kName:
        return Value::String(role_->name);
      case RoleField::kReplicas:
        return trail_->Size(role_->peak_replicas());
      case RoleField::kGpus:
        return trail_->Size(GpusOf(*job_, *role_).total().whole());
      case RoleField::kResources:
        return trail_->Amounts(requests());
      case RoleField::kPod:
        return pod();
      case RoleField::kSharedMemory:
        trail_->reads.pods = true;
        if (!shared_memory_) shared_memory_ = GetsOwnSharedMemory(*role_);
        return Value::Bool(shared_memory_.value_or(false));
      case RoleField::kNodeValues:
        break;
    }
    trail_->reads.pods = true;
    if (!node_values_) node_values_ = MakeDocument(AllowedNodeValues(role_->spec));
    return Value::View(*node_values_, nullptr);
  }

  MaybeValue ReadPod(size_t index) {
    if (static_cast<PodField>(index) == PodField::kResources)
      return ReadRole(static_cast<size_t>(RoleField::kResources));
    trail_->reads.pods = true;
    trail_->Note(RoleField::kPod, role_);
    const bool is_spec = static_cast<PodField>(index) == PodField::kSpec;
    const Field part = is_spec ? role_->spec : role_->pod["metadata"];
    return Value::View(part.is_object() ? part.cell() : Shapes().empty, is_spec ? &Shapes().pod_spec : nullptr);
  }

  const Workload* job_;
  const Role* role_;
  Trail* trail_;
  std::optional<AmountMap> requests_;
  Document node_values_;
  std::optional<bool> shared_memory_;
  RecordOf<RoleModel, &RoleModel::ReadRole> record_{this};
  RecordOf<RoleModel, &RoleModel::ReadPod> pod_record_{this};
};

// The Field under `field` whose value is `wanted` itself.
std::optional<Field> FindByAddress(const Field& field, const Cell* wanted) {
  constexpr size_t kBytesPerStep = 4;
  if (&field.cell() == wanted) return field;
  Budget::Spend(kBytesPerStep);
  for (const Field item : field.items()) {
    if (std::optional<Field> found = FindByAddress(item, wanted)) return found;
  }
  for (const auto [key, member] : field.members()) {
    if (std::optional<Field> found = FindByAddress(member, wanted)) return found;
  }
  return std::nullopt;
}

Field ResourcesField(const Role& role) {
  for (const Container& container : role.containers) {
    if (!container.init && container.field["resources"]) return container.field["resources"];
  }
  return role.containers.empty() ? role.field : role.containers.back().field["resources"];
}

Field FieldOfRole(const Role& role, RoleField field) {
  if (field == RoleField::kGpus || field == RoleField::kResources) return ResourcesField(role);
  if (field == RoleField::kNodeValues)
    return role.spec[role.spec["affinity"] && !role.spec["nodeSelector"] ? "affinity" : "nodeSelector"];
  if (field == RoleField::kPod) return role.pod;
  if (field == RoleField::kSharedMemory) return role.spec["containers"];
  return role.max_replicas > role.replicas && role.max_replicas_field ? role.max_replicas_field : role.replicas_field;
}

}  // namespace job_model

using namespace job_model;

class JobModel::Parts {
 public:
  Parts(const Workload& job, const RequestFacts& facts) : job_(&job), facts_(&facts), roles_(job.roles.size()) {}

  std::array<Value, kVariableCount> Begin(const RuleTarget& target) {
    trail = {};
    std::array<Value, kVariableCount> values;
    if (job_->root.is_object()) values[kObjectVariable] = Value::View(job_->root.cell(), nullptr);
    if (facts_->old_object != nullptr) values[kOldObjectVariable] = Value::View(*facts_->old_object, nullptr);
    values[kRequestVariable] = Value::View(request_record_, Shapes().request);
    values[kNamespaceVariable] = Value::View(namespace_record_, Shapes().namespace_object);
    values[kJobVariable] = Value::View(job_record_, Shapes().job);
    if (target.role != nullptr) {
      values[kRoleVariable] = ModelOf(*target.role).value();
      values[kPodVariable] = ModelOf(*target.role).pod();
    }
    if (target.container != nullptr) {
      const Field& field = target.container->field;
      values[kContainerVariable] = Value::View(field.is_object() ? field.cell() : Shapes().empty, &Shapes().container);
    }
    return values;
  }

  Trail trail;

 private:
  RoleModel& ModelOf(const Role& role) {
    std::optional<RoleModel>& model = roles_[static_cast<size_t>(&role - job_->roles.data())];
    return model ? *model : model.emplace(*job_, role, trail);
  }

  AmountMap& Totals() {
    if (totals_) return *totals_;
    ResourceList sum;
    for (const Role& role : job_->roles) sum.Add(ModelOf(role).requests().amounts(), role.peak_replicas());
    return totals_.emplace(std::move(sum));
  }

  int64_t Pods() {
    if (pods_) return *pods_;
    int64_t pods = 0;
    for (const Role& role : job_->roles) pods = SaturatingAdd(pods, role.peak_replicas());
    return pods_.emplace(pods);
  }

  int64_t PeakGpus() {
    if (gpus_) return *gpus_;
    GpuSum sum;
    for (const Role& role : job_->roles) sum.Add(GpusOf(*job_, role), role.peak_replicas());
    return gpus_.emplace(sum.total().whole());
  }

  std::string_view Queue() const {
    for (const std::string_view queue : {job_->queue.text(), job_->labels[kJobQueueLabel].text()}) {
      if (!queue.empty()) return queue;
    }
    return job_->default_queue;
  }

  MaybeValue ReadJob(size_t index) {
    switch (static_cast<JobField>(index)) {
      case JobField::kKind:
        return Value::String(facts_->kind);
      case JobField::kPods:
        trail.Note(RoleField::kReplicas, nullptr);
        return trail.Size(Pods());
      case JobField::kGpus:
        trail.Note(RoleField::kReplicas, nullptr);
        return trail.Size(PeakGpus());
      case JobField::kResources:
        trail.Note(RoleField::kReplicas, nullptr);
        trail.Size(Pods());
        return trail.Amounts(Totals());
      case JobField::kQueue:
        trail.queue = true;
        return Value::String(Queue());
      case JobField::kRoles:
        break;
    }
    if (role_values_.empty()) {
      for (const Role& role : job_->roles) role_values_.push_back(ModelOf(role).value());
    }
    return Value::List(role_values_);
  }

  MaybeValue ReadRequest(size_t index) {
    switch (static_cast<RequestField>(index)) {
      case RequestField::kOperation:
        return Value::String(facts_->old_object != nullptr ? "UPDATE" : "CREATE");
      case RequestField::kName:
        return Value::String(job_->name_field.text());
      case RequestField::kNamespace:
        return Value::String(facts_->job_namespace->name());
      case RequestField::kUserInfo:
        break;
    }
    trail.reads.unknown_user = facts_->user == nullptr;
    if (!user_) {
      const User user = facts_->user != nullptr ? *facts_->user : User();
      user_ =
          MakeDocument({{"username", user.name}, {"uid", user.uid}, {"groups", user.groups}, {"extra", user.extra}});
    }
    return Value::View(*user_, nullptr);
  }

  MaybeValue ReadNamespace(size_t /*index*/) { return Value::View(metadata_record_, Shapes().metadata); }

  MaybeValue ReadMetadata(size_t index) {
    if (index == 0) return Value::String(facts_->job_namespace->name());
    const Cell* metadata = facts_->job_namespace->metadata();
    trail.reads.unknown_namespace = metadata == nullptr;
    const std::string& key = Shapes().metadata.fields[index].name;
    const Cell* map = metadata != nullptr ? metadata->Find(key) : nullptr;
    if (map == nullptr || !map->is_object()) return std::nullopt;
    return Value::View(*map, nullptr);
  }

  const Workload* job_;
  const RequestFacts* facts_;
  std::vector<std::optional<RoleModel>> roles_;
  std::vector<Value> role_values_;
  std::optional<AmountMap> totals_;
  std::optional<int64_t> pods_;
  std::optional<int64_t> gpus_;
  Document user_;
  RecordOf<Parts, &Parts::ReadJob> job_record_{this};
  RecordOf<Parts, &Parts::ReadRequest> request_record_{this};
  RecordOf<Parts, &Parts::ReadNamespace> namespace_record_{this};
  RecordOf<Parts, &Parts::ReadMetadata> metadata_record_{this};
};

std::span<const cel::Variable> VariablesOf(CustomRule::Target target) {
  static const std::array<cel::Variable, kVariableCount> variables = {{{"object"},
                                                                       {"oldObject"},
                                                                       {"request", &Shapes().request},
                                                                       {"namespaceObject", &Shapes().namespace_object},
                                                                       {"job", &Shapes().job},
                                                                       {"role", &Shapes().role},
                                                                       {"pod", &Shapes().pod},
                                                                       {"container", &Shapes().container}}};
  return std::span(variables).first(target == CustomRule::Target::kObject      ? kRoleVariable
                                    : target == CustomRule::Target::kContainer ? kVariableCount
                                                                               : kContainerVariable);
}

JobModel::JobModel(const Workload& job, const RequestFacts& facts) : job_(&job), facts_(facts) {}

JobModel::~JobModel() = default;

cel::Value JobModel::Evaluate(const cel::Expression& expression, const RuleTarget& target,
                              cel::Evaluation& evaluation) {
  if (!parts_) parts_ = std::make_unique<Parts>(*job_, facts_);
  const std::array<Value, kVariableCount> values = parts_->Begin(target);
  parts_->trail.reads.pods = target.container != nullptr;
  return expression.Evaluate(values, evaluation);
}

void JobModel::Rehearse(const cel::Expression& expression, const RuleTarget& target, cel::Evaluation& evaluation) {
  if (!parts_) parts_ = std::make_unique<Parts>(*job_, facts_);
  std::array<Value, kVariableCount> values = parts_->Begin(target);
  values[kOldObjectVariable] = values[kObjectVariable];
  const Cell* old_object = std::exchange(facts_.old_object, nullptr);
  expression.Evaluate(values, evaluation);
  facts_.old_object = old_object;
}

const DefaultRequests& JobModel::default_requests() {
  if (default_requests_) return *default_requests_;
  auto& [least, most] = default_requests_.emplace();
  const Context& context = *job_->context;
  // A runtime that is unknown may state what the job leaves out.
  if (!facts_.runs_in_namespace || !context.has_cluster() || !job_->unchecked.empty()) return *default_requests_;
  fit::NamespaceView cluster(context, job_->namespace_name);
  for (const Field& range : cluster.AllLocal(kLimitRanges)) {
    ContainerDefaults given;
    given.Add(range);
    most.requests.Raise(given.requests);
    for (const auto& [resource, amount] : given.requests)
      least.requests.Set(resource, std::min(least.requests.Find(resource).value_or(amount), amount));
  }
  if (!most.requests.empty()) least.kubernetes_minor = most.kubernetes_minor = KubernetesMinor(context);
  if (!cluster.KnowsAllLocal(kLimitRanges)) least = {};
  return *default_requests_;
}

const JobModel::Reads& JobModel::reads() const { return parts_->trail.reads; }

Field JobModel::LastField(const RuleTarget& target, const cel::Evaluation& evaluation) const {
  const Trail& trail = parts_->trail;
  const Role* role = trail.role != nullptr ? trail.role : target.role;
  if (const Cell* value = evaluation.last_read()) {
    for (const Field& within : {target.container != nullptr ? target.container->field : Field(),
                                role != nullptr ? role->pod : Field(), target.role == nullptr ? job_->root : Field()}) {
      if (const std::optional<Field> found = FindByAddress(within, value)) return *found;
    }
  }
  if (target.container != nullptr) return target.container->field;
  if (trail.queue && !job_->queue.nowhere()) return job_->queue;
  if (role == nullptr && trail.field && !job_->roles.empty())
    role = &*std::ranges::max_element(job_->roles, {}, &Role::peak_replicas);
  if (role == nullptr) return job_->root["spec"] ? job_->root["spec"] : job_->root;
  const Field field = FieldOfRole(*role, trail.field.value_or(RoleField::kPod));
  return field.nowhere() ? role->field : field;
}

}  // namespace jobgate
