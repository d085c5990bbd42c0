#include "kinds/declared/declared.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "job/kind/selection.h"
#include "validate/checks.h"

namespace jobgate {
namespace {

// A field that the declaration names, and that the job lacks or has in another shape.
struct Gap {
  Field field;
  std::string_view expected;
};

struct Reading {
  const KindDeclaration* declaration;
  std::vector<Gap> gaps;
  Field first_place;  // The first role is looked for here.
};

constexpr DetailSlot<Reading> kReadingSlot;

// Returns nowhere for an empty path, which stands for a field that was not declared.
Field Follow(Field field, const Path& path) {
  if (path.empty()) return {};
  for (const Path::Step& step : path.steps()) field = field[std::string_view(std::get<std::string>(step))];
  return field;
}

int64_t CountAt(const Field& field, int64_t fallback) {
  return std::clamp<int64_t>(field.integer().value_or(fallback), 0, std::numeric_limits<int32_t>::max());
}

void ReadRole(const RoleDeclaration& declared, std::string name, const Field& field, Workload& job, Reading& reading) {
  const Field pod = Follow(field, declared.pod_template);
  // A kind may have roles that most jobs leave out, but an entry of a map or a list is there to run.
  if (!pod && declared.each.empty()) return;
  if (!pod) reading.gaps.push_back({pod, "pod template"});
  Role& role = job.roles.emplace_back(std::move(name), field, pod ? pod : Field());
  role.replicas_field = Follow(field, declared.replicas);
  role.replicas = CountAt(role.replicas_field, declared.default_replicas);
  role.max_replicas_field = Follow(field, declared.max_replicas);
  role.max_replicas = CountAt(role.max_replicas_field, 0);
  // What its operator does for the pods is not known, so the launch/ rules assume that it may do the rest.
  role.wiring = {.sized_later = true, .needs_cluster_dns = false, .adds_shared_memory = true};
  for (const std::string& volume : declared.added_volumes) {
    if (!role.spec["volumes"].find("name", volume)) role.added.volumes.push_back(volume);
  }
}

void ReadRoles(const RoleDeclaration& declared, Workload& job, Reading& reading) {
  if (declared.each.empty()) return ReadRole(declared, declared.name, job.root, job, reading);
  const Field roles = Follow(job.root, declared.each);
  if (roles && !roles.is_object() && !roles.is_array()) reading.gaps.push_back({roles, "map or list of roles"});
  for (const auto [key, field] : roles.members()) ReadRole(declared, std::string(key), field, job, reading);
  size_t index = 0;
  for (const Field field : roles.items()) {
    const std::string_view name = field["name"].text();
    ReadRole(declared, name.empty() ? fmt::format("{}[{}]", declared.name, index) : std::string(name), field, job,
             reading);
    ++index;
  }
}

void CheckRolesAreFound(const Workload& job, Findings& out) {
  const Reading& reading = kReadingSlot.Of(job);
  const std::string fix =
      fmt::format("correct the job, or ask the platform team to correct the JobKind {}", reading.declaration->name);
  for (const Gap& gap : reading.gaps) {
    out.Warn(gap.field, fmt::format("there is no {} here, so no limit counts these pods", gap.expected), fix);
  }
  if (!job.roles.empty() || !reading.gaps.empty()) return;
  out.Warn(reading.first_place, "no role is where the kind's declaration says, so no pod was checked or counted", fix);
}

// Whether a CRD checks the pods is not known, so only what no API server takes is refused. An object with a uid has
// been through one, which may know newer fields.
void CheckDeclaredSchemas(const Workload& job, Findings& out) {
  const Field metadata = job.root["metadata"];
  const SchemaOptions options{.unknown_fields = metadata["uid"] ? UnknownFields::kIgnore : UnknownFields::kRefuse,
                              .enforced_by_crd = false};
  if (metadata) Schema::BuiltIn("kubernetes.json", "ObjectMeta").Check(metadata, options, out);
  const Schema& pod = Schema::BuiltIn("kubernetes.json", "PodTemplateSpec");
  for (const Role& role : job.roles) {
    if (role.pod) pod.Check(role.pod, options, out);
  }
}

void CheckDeclaredShape(const Workload& job, Findings& out) {
  for (const Role& role : job.roles) {
    for (const Field& field : {role.replicas_field, role.max_replicas_field}) {
      // The operator may read "64" as a number, and limits must not read it as 1.
      if (field && !field.integer()) {
        out.Error(field, fmt::format("{} is not a number of pods", Show(field)),
                  "write a whole number, without quotes");
      }
      CheckAtLeast(field, 0, out);
    }
  }
  // This comes last, since it reports under the schema/ rules.
  CheckDeclaredSchemas(job, out);
}

constexpr Rule kDeclaredRules[] = {
    {{.id = "declared/roles",
      .severity = Severity::kWarning,
      .why = "The paths in a JobKind find no role or no pod template in this job, so pod rules and limits pass it by. "
             "A policy can make this an error.",
      .example = "{apiVersion: example.com/v1, kind: Sweep, spec: {trial: {}}}  # declared with each: spec.trials",
      .fix = "Correct the job, or the paths in the JobKind."},
     {CheckRolesAreFound}},
    {{.id = "declared/replicas",
      .why = "The field that a JobKind names as a role's count holds no whole number of 0 or more.",
      .example = "{apiVersion: example.com/v1, kind: Sweep, spec: {trials: [{replicas: \"2\", template: ...}]}}",
      .fix = "Write a whole number, without quotes."},
     {CheckDeclaredShape}},
};

// Kind's constructor takes views of these, so they are a base class that is made before it.
struct Description {
  KindDeclaration declaration;
  std::string full_name = declaration.full_name();
};

KindInfo InfoOf(const Description& description, bool name_is_taken, const Kind* replaced) {
  const KindDeclaration& declared = description.declaration;
  KindInfo info{.group = declared.group,
                .version = declared.versions.front(),
                .kind = declared.kind,
                .plural = declared.resource,
                .has_common_name = true,
                .has_status = false,
                .scale_path = declared.scale.empty() ? "" : "." + declared.scale.str(),
                .pod_label = declared.pod_label,
                .other_versions = {declared.versions.begin() + 1, declared.versions.end()}};
  if (name_is_taken) info.qualified_name = description.full_name;
  if (replaced != nullptr) {
    info.controller = replaced->info().controller;
    info.children = replaced->info().children;
  }
  if (declared.only_with_accelerators) {
    std::vector<TemplatePlace> places;
    places.reserve(declared.roles.size());
    for (const RoleDeclaration& role : declared.roles) places.push_back({role.each, role.pod_template});
    info.selector = SelectorFor(places);
    info.device_selector = DeviceSelectorFor(places);
  }
  return info;
}

class DeclaredKind : private Description, public Kind {
 public:
  DeclaredKind(KindDeclaration declared, bool name_is_taken, const Kind* replaced)
      : Description{std::move(declared)},
        Kind(InfoOf(*this, name_is_taken, replaced), WithPodRules({DeclaredRules()})) {}

  Workload Read(const Field& root, std::string_view namespace_name, const Context& context) const override {
    Workload job(root, namespace_name, context);
    const RoleDeclaration& first = declaration.roles.front();
    Reading reading{&declaration, {}, Follow(root, first.each.empty() ? first.pod_template : first.each)};
    for (const RoleDeclaration& role : declaration.roles) ReadRoles(role, job, reading);
    job.suspend = Follow(root, declaration.suspend);
    job.ttl = Follow(root, declaration.ttl);
    job.priority_class = Follow(root, declaration.priority_class);
    if (!declaration.deadline.empty()) job.deadlines = {Follow(root, declaration.deadline)};
    if (!declaration.queue.empty()) {
      job.gang_queue = Follow(root, declaration.queue);
      if (job.gang_queue || !job.queue) job.queue = job.gang_queue;
    }
    kReadingSlot.Fill(job, std::move(reading));
    return job;
  }

  // Whether its pods wait for each other is not known.
  StartPlan Plan(const Workload& job) const override { return StartPlan::OnePodAtATime(job); }

  std::optional<std::string> Scale(const Workload& job, int64_t replicas, Edits& edits) const override {
    if (declaration.scale.empty()) return Kind::Scale(job, replicas, edits);
    edits.Set(declaration.scale, replicas);
    return std::nullopt;
  }
};

}  // namespace

std::unique_ptr<const Kind> MakeDeclaredKind(KindDeclaration declaration, bool name_is_taken, const Kind* replaced) {
  return std::make_unique<DeclaredKind>(std::move(declaration), name_is_taken, replaced);
}

RuleTable DeclaredRules() { return kDeclaredRules; }

}  // namespace jobgate
