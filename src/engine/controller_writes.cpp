#include "engine/controller_writes.h"

#include <algorithm>

#include "base/text.h"
#include "engine/judge.h"
#include "engine/ratchet.h"

namespace jobgate {
namespace {

// Every kind calls its pod templates, and the patches to them, `template`.
void RemovePodAdditions(Json& value) {
  if (value.is_array()) {
    for (Json& item : value) RemovePodAdditions(item);
  }
  if (!value.is_object()) return;
  for (const char* key : {"nodeSelector", "affinity", "tolerations", "schedulingGates"}) value.erase(key);
  if (const auto init = value.find("initContainers"); init != value.end() && init->is_array() && !init->empty()) {
    if (Tree(init->back()).root()["name"].text() == "flux-installer") init->erase(init->size() - 1);
  }
  for (auto& [key, member] : value.get_ref<Json::object_t&>()) {
    if (key == "template" && member.is_object()) member.erase("metadata");
    RemovePodAdditions(member);
  }
}

Document WithoutAdditions(const Cell& written) {
  Json object = written.ToJson();
  if (object.contains("spec")) RemovePodAdditions(object["spec"]);
  return MakeDocument(object);
}

// Returns the job, suspended if the stored one was, since starting a job is a controller's doing too.
Document WithSuspendOf(const Draft& stored, const Draft& now) {
  Edits edits(now.object());
  if (const Field& suspend = stored.job().suspend; suspend.is_true()) edits.Set(suspend.path(), true);
  return edits.result();
}

}  // namespace

std::vector<const ControllerInfo*> KnownControllers(const Catalog& catalog) {
  std::vector<const ControllerInfo*> controllers;
  const auto add = [&](const ControllerInfo& controller) {
    const auto is_it = [&](const ControllerInfo* other) { return other->name == controller.name; };
    if (!controller.name.empty() && std::ranges::none_of(controllers, is_it)) controllers.push_back(&controller);
  };
  for (const QueueSystem* system : QueueSystems()) {
    add(system->info().controller);
    add(system->info().wrapper);
  }
  for (const Kind* kind : catalog.kinds()) add(kind->info().controller);
  return controllers;
}

std::vector<std::string_view> ControllerUsers(const Settings& settings) {
  std::vector<std::string_view> users;
  for (const ControllerInfo* controller : KnownControllers(*settings.catalog)) {
    for (const std::string_view user : settings.UsersOf(*controller)) {
      if (!Contains(users, user)) users.push_back(user);
    }
  }
  return users;
}

Verdict JudgeWrite(const Request& request, const Settings& settings, const Scope& scope, const Draft& now,
                   const Draft* stored) {
  const Judge judge(request, settings, scope);
  const bool by_controller =
      stored == nullptr ? scope.parent_kind() != nullptr : Contains(ControllerUsers(settings), request.user.name);
  // A child is rewritten from what its parent's author has changed.
  Writer writer = by_controller && scope.parent_kind() == nullptr ? Writer::kController : Writer::kAuthor;
  const auto is_writer = [&](const QueueSystem* system) {
    return Contains(settings.UsersOf(system->info().controller), request.user.name);
  };
  if (writer == Writer::kController && stored->job().suspend.is_true() && now.job().suspend.is_true() &&
      std::ranges::any_of(QueueSystems(), is_writer))
    writer = Writer::kQueue;
  Verdict verdict = judge.Full(now, stored, writer);
  const auto may_be_excused = [](const Finding& finding) {
    return finding.action && !finding.rule.starts_with("policy/");
  };
  if (!by_controller || std::ranges::none_of(verdict.findings, may_be_excused)) return verdict;

  // A fault is the author's only if it is there without the additions too.
  const Document bare = WithoutAdditions(stored != nullptr ? *WithSuspendOf(*stored, now) : now.object());
  const Document bare_stored = stored != nullptr ? WithoutAdditions(stored->object()) : NullDocument();
  const Draft before(*bare_stored, request, *now.job().context);
  const Verdict without =
      judge.Full(Draft(*bare, request, *now.job().context), stored != nullptr ? &before : nullptr, writer);
  std::erase_if(verdict.findings, [&](const Finding& finding) {
    return may_be_excused(finding) &&
           std::ranges::none_of(without.findings, [&](const Finding& other) { return IsSameFault(finding, other); });
  });
  if (std::ranges::count(verdict.findings, Severity::kError, &Finding::severity) == 0 && without.omitted == 0) {
    verdict.decision = Decision::kAllow;
  }
  return verdict;
}

}  // namespace jobgate
