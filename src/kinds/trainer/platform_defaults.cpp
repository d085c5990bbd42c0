#include <algorithm>
#include <utility>

#include "base/keyed_hash.h"
#include "kinds/trainer/patches.h"
#include "kinds/trainer/runtime.h"
#include "kinds/trainer/trainer.h"
#include "queues/volcano/names.h"

namespace jobgate {
namespace {

constexpr std::string_view kDefaultsManager = "jobgate.dev/defaults";
// These are the CRD's limits, with one patch left free for Kueue.
constexpr size_t kRoomForPatches = 15;
constexpr size_t kRoomForItems = 128;

bool IsManagedEnv(const RuntimeView& view, std::string_view name) {
  return std::ranges::any_of(Frameworks(), [&](const Framework& framework) {
    return (view.partial || &framework == view.framework) && framework.Manages(name, view.release);
  });
}

// The variable would reach every container that spec.trainer.env goes to, so none of them may have it yet.
bool MayDefaultEnv(const RuntimeView& view, std::string_view name) {
  bool has_trainer = false;
  for (const ReplicatedJob& entry : view.jobs) {
    if (StepOf(entry) != kTrainerStep && !(view.launcher_is_node() && entry.name == kNode)) continue;
    const Field container = entry.FindContainer(kNode);
    if (container["env"].find("name", name)) return false;
    has_trainer = has_trainer || container;
  }
  return has_trainer && !IsManagedEnv(view, name);
}

void WriteTrainerEnv(const Workload& job, const PlatformDefaults::Strings& env, Edits& edits) {
  size_t count = job.root["spec"]["trainer"]["env"].size();
  for (const auto& [name, value] : env) {
    if (!MayDefaultEnv(RuntimeViewOf(job), name) || ++count > kRoomForItems) continue;
    edits.DefaultItem({"spec", "trainer", "env"}, "name", {{"name", name}, {"value", value}});
  }
}

// Returns the items that defaults appended to a list, or null if there are none.
Json AppendedItems(const Field& now, const Field& before) {
  Json items;
  for (size_t i = before.size(); i < now.size(); ++i) items.push_back(now.item(i).ToJson());
  return items;
}

// Returns the patch from the pod spec `before` to `now`, to which defaults have only added. It is null if they are
// equal.
Json PodPatchBetween(const Field& now, const Field& before) {
  Json patch;
  for (const auto [key, value] : now["nodeSelector"].members()) {
    if (!before["nodeSelector"][key]) patch["nodeSelector"][key] = value.ToJson();
  }
  // A patch replaces this list, so it must repeat what is there.
  const size_t tolerations = now["tolerations"].size();
  if (tolerations != before["tolerations"].size() && tolerations <= kRoomForItems) {
    patch["tolerations"] = now["tolerations"].ToJson();
  }
  for (const char* list : {"imagePullSecrets", "volumes"}) {
    if (Json items = AppendedItems(now[list], before[list]); !items.is_null()) patch[list] = std::move(items);
  }
  for (const char* list : {"containers", "initContainers"}) {
    for (size_t i = 0; i < now[list].size(); ++i) {
      const Field container = now[list].item(i);
      Json mounts = AppendedItems(container["volumeMounts"], before[list].item(i)["volumeMounts"]);
      if (!mounts.is_null())
        patch[list].push_back({{"name", container["name"].text()}, {"volumeMounts", std::move(mounts)}});
    }
  }
  return patch;
}

// Runs the shared pod defaults on the merged pod, and returns what they added.
Json PodDefaultsPatch(const Workload& job, const Role& role, PlatformDefaults defaults) {
  defaults.env.clear();
  // Flux mounts its own.
  if (RuntimeViewOf(job).Uses("flux") && role.name == kNode) defaults.shared_memory = false;
  const Tree before(role.pod.cell());
  Role alone(role.name, before.root(), before.root());
  alone.added = role.added;
  Edits pod(role.pod.cell());
  WritePodDefaults(job, alone, defaults, pod);
  const Tree after(pod.result());
  return PodPatchBetween(after.root()["spec"], alone.spec);
}

// Returns the position of a manager's entry in runtimePatches, or the list's size if it has none.
size_t PositionOfPatch(const Field& patches, std::string_view manager) {
  size_t position = 0;
  while (position < patches.size() && patches.item(position)["manager"].text() != manager) ++position;
  return position;
}

// Returns the path of the JobSet template in jobgate's entry of runtimePatches, and adds that entry if need be. It goes
// after the user's entries, so that they keep their indexes, and before Kueue's, whose placement must hold. It has no
// `time`, since Trainer's mutator keeps the stored one for an entry that is otherwise the same.
std::optional<Path> FindOrAddOwnPatch(const Field& spec, Edits& edits) {
  const Field patches = spec[kRuntimePatches];
  const Cell* so_far = edits.Find(patches.path());
  if (so_far == nullptr || !Tree(*so_far).root().find("manager", kDefaultsManager)) {
    if (patches.size() >= kRoomForPatches) return std::nullopt;
    const bool kueue_is_last = PositionOfPatch(patches, kKueueManager) + 1 == patches.size();
    edits.Insert(patches.path(), patches.size() - (kueue_is_last ? 1 : 0), {{"manager", kDefaultsManager}});
  }
  const Cell* now = edits.Find(patches.path());
  if (now == nullptr || !now->is_array()) return std::nullopt;
  return patches.path() / PositionOfPatch(Tree(*now).root(), kDefaultsManager) / "trainingRuntimeSpec" / "template";
}

// The replicatedJobs of jobgate's patch, which is made when the first of them is needed.
class OwnPatchJobs {
 public:
  OwnPatchJobs(const Field& spec, Edits& edits) : spec_(spec), edits_(edits) {}

  // Returns the path of the entry with this name, which is appended if there is none.
  std::optional<Path> FindOrAdd(const std::string& name) {
    if (!std::exchange(opened_, true)) Open();
    if (!list_) return std::nullopt;
    const auto [entry, is_new] = positions_.try_emplace(name, size_);
    if (is_new) edits_.Insert(*list_, size_++, {{"name", name}});
    return *list_ / entry->second;
  }

 private:
  void Open() {
    const auto own = FindOrAddOwnPatch(spec_, edits_);
    if (!own) return;
    list_ = *own / "spec" / "replicatedJobs";
    const Cell* items = edits_.Find(*list_);
    if (items == nullptr) return;
    const Tree tree(*items);
    for (const Field item : tree.root().items()) positions_.emplace(item["name"].text(), size_++);
  }

  Field spec_;
  Edits& edits_;
  bool opened_ = false;
  std::optional<Path> list_;
  TextMap<std::string, size_t> positions_;
  size_t size_ = 0;
};

void AppendNewlyNamed(const Path& list, const Cell& items, Edits& edits) {
  TextSet<std::string> names;
  const auto is_new = [&](const Cell& item) { return names.emplace(Tree(item).root()["name"].text()).second; };
  if (const Cell* present = edits.Find(list)) std::ranges::for_each(present->children(), is_new);
  for (const Cell& item : items.children()) {
    if (is_new(item)) edits.Insert(list, SIZE_MAX, item);
  }
}

// An earlier policy may have begun the same patch.
void AddToPatch(const Path& to, const Cell& patch, Edits& edits) {
  for (const Cell& value : patch.children()) {
    const std::string_view key = value.key();
    if (value.is_object()) {
      AddToPatch(to / key, value, edits);
    } else if (value.is_array() && key != "tolerations") {
      AppendNewlyNamed(to / key, value, edits);
    } else {
      edits.Set(to / key, value);
    }
  }
}

// A field that the CRD lacks would be dropped after admission, without a word.
std::string_view OverrideFieldOf(const Workload& job) {
  const TrainerRelease release = RuntimeViewOf(job).release;
  for (const std::string_view field : kOverrideFields) {
    if (!release.from_crd && job.root["spec"][field].size() > 0) return field;
  }
  if (!release.before_2_2()) return kRuntimePatches;
  return release.minor == 0 ? kSpecOverrides : kTemplateOverrides;
}

void WritePodPatch(const Workload& job, const std::string& target, Json patch, OwnPatchJobs& own_jobs, Edits& edits) {
  const std::string_view field = OverrideFieldOf(job);
  // Trainer 2.0 cannot override these.
  if (field == kSpecOverrides && patch.is_object()) patch.erase("imagePullSecrets");
  if (patch.empty()) return;
  if (field != kRuntimePatches) {
    Json entry = field == kSpecOverrides ? std::move(patch) : Json{{"spec", std::move(patch)}};
    entry["targetJobs"].push_back({{"name", target}});
    edits.Insert(Path{"spec"} / field, std::numeric_limits<size_t>::max(), entry);
    return;
  }
  const auto entry = own_jobs.FindOrAdd(target);
  if (entry) AddToPatch(*entry / Path{"template", "spec", "template", "spec"}, Tree(patch).root().cell(), edits);
}

void WriteVolcanoQueue(const Workload& job, const std::string& queue, Edits& edits) {
  if (queue.empty() || job.gang_queue) return;
  const bool patched = OverrideFieldOf(job) == kRuntimePatches;
  const auto own = patched ? FindOrAddOwnPatch(job.root["spec"], edits) : Path{"spec"};
  if (own) edits.Default((patched ? *own / "metadata" : *own) / "annotations" / volcano::kQueueAnnotation, queue);
}

Field PatchedJobs(const Workload& job, std::string_view manager) {
  return PatchedJobSet(job.root["spec"][kRuntimePatches].find("manager", manager))["spec"]["replicatedJobs"];
}

Field PatchedTolerations(const Field& patched_job) {
  return patched_job["template"]["spec"]["template"]["spec"]["tolerations"];
}

}  // namespace

void KeepTolerationsUnderKueue(const Workload& job, const Workload& before, Edits& edits) {
  const Field patches = job.root["spec"][kRuntimePatches];
  const Field own_jobs = PatchedJobs(job, kDefaultsManager);
  const Field placed_jobs = PatchedJobs(job, kKueueManager);
  // Trainer refuses a change to the patches of a job that runs.
  if (!before.suspend.is_true() || own_jobs.size() > kRoomForItems || placed_jobs.size() > kRoomForItems) return;
  bool joined = false;
  for (const Field placed : placed_jobs.items()) {
    const Field from_kueue = PatchedTolerations(placed);
    const Field own = PatchedTolerations(own_jobs.find("name", placed["name"].text()));
    if (!from_kueue.is_array() || from_kueue.size() == 0 || !own.is_array() ||
        own.size() + from_kueue.size() > kRoomForItems)
      continue;
    Json both = own.ToJson();
    for (const Json& toleration : from_kueue.ToJson()) {
      if (std::find(both.begin(), both.end(), toleration) == both.end()) both.push_back(toleration);
    }
    edits.Set(from_kueue.path(), both);
    joined = true;
  }
  // An earlier release, or a second apply, may have left jobgate's entry last.
  const size_t position = PositionOfPatch(patches, kKueueManager);
  if (!joined || position > PositionOfPatch(patches, kDefaultsManager)) return;
  const Path kueue_entry = patches.path() / position;
  const Json entry = edits.Find(kueue_entry)->ToJson();
  edits.Remove(kueue_entry);
  edits.Insert(patches.path(), SIZE_MAX, entry);
}

void WriteTrainJobDefaults(const Workload& job, const PlatformDefaults& defaults, Edits& edits) {
  if (!job.root["spec"].is_object()) return;
  const RuntimeView& view = RuntimeViewOf(job);

  // The shared code writes where these point, and some point into the runtime.
  PlatformDefaults shared = defaults;
  const bool means_volcano =
      defaults.queue_system == nullptr ? !job.labels[kKueueQueueLabel] : defaults.MayMean("Volcano");
  if (means_volcano && !job.gang_queue.nowhere()) WriteVolcanoQueue(job, std::exchange(shared.queue, ""), edits);
  if (view.release.before_2_2()) {
    shared.deadline_seconds.reset();
    if (defaults.deadline_seconds && !std::ranges::all_of(job.deadlines, &Field::exists)) {
      DefaultDeadlineAnnotation(*defaults.deadline_seconds, edits);
    }
  }
  WriteJobDefaults(job, shared, edits);

  WriteTrainerEnv(job, defaults.env, edits);
  if (view.partial) return;
  OwnPatchJobs own_jobs(job.root["spec"], edits);
  for (const Role& role : job.roles) {
    WritePodPatch(job, role.name, PodDefaultsPatch(job, role, defaults), own_jobs, edits);
  }
}

}  // namespace jobgate
