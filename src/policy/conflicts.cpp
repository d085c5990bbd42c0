#include "policy/load.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>

#include "base/text.h"

namespace jobgate {
namespace {

using Globs = std::vector<std::string>;

bool IsLiteral(std::string_view glob) { return glob.find_first_of("*?") == std::string_view::npos; }

// Two globs with wildcards are taken to overlap unless their fixed starts or ends differ.
bool GlobsOverlap(std::string_view one, std::string_view other) {
  if (IsLiteral(one) || IsLiteral(other)) return MatchesGlob(one, other) || MatchesGlob(other, one);
  const size_t start = std::min(one.find_first_of("*?"), other.find_first_of("*?"));
  const size_t end = std::min(one.size() - one.find_last_of("*?"), other.size() - other.find_last_of("*?")) - 1;
  return one.starts_with(other.substr(0, start)) && one.ends_with(other.substr(other.size() - end));
}

Globs NamespacesOf(const Policy& policy) {
  if (!policy.own_namespace.empty()) return {policy.own_namespace};
  return policy.namespaces.empty() ? Globs{"*"} : policy.namespaces;
}

bool SelectorsDiffer(const Policy& one, const Policy& other) {
  const Tree first(one.namespace_selector);
  const Tree second(other.namespace_selector);
  for (const auto [key, value] : first.root()["matchLabels"].members()) {
    if (const Field rival = second.root()["matchLabels"][key]; rival && rival.text() != value.text()) return true;
  }
  return false;
}

bool MayMatchOneJob(const Policy& one, const Policy& other) {
  const auto is_excluded = [&](const std::string& glob) {
    return MatchesAnyGlob(one.excluded_namespaces, glob) || MatchesAnyGlob(other.excluded_namespaces, glob);
  };
  bool namespaces = false;
  for (const std::string& first : NamespacesOf(one)) {
    for (const std::string& second : NamespacesOf(other)) {
      namespaces = namespaces || (GlobsOverlap(first, second) && !is_excluded(first) && !is_excluded(second));
    }
  }
  const auto is_shared = [&](const std::string& kind) {
    return std::ranges::any_of(other.kinds, [&](const std::string& rival) {
      return rival == kind || rival.starts_with(kind + ".") || kind.starts_with(rival + ".");
    });
  };
  return namespaces && !SelectorsDiffer(one, other) &&
         (one.kinds.empty() || other.kinds.empty() || std::ranges::any_of(one.kinds, is_shared));
}

// Whether `wide` surely matches every job that `narrow` does.
bool MatchesAllOf(const Policy& wide, const Policy& narrow) {
  const Globs globs = NamespacesOf(wide);
  return std::ranges::all_of(NamespacesOf(narrow),
                             [&](const std::string& glob) { return MatchesAnyGlob(globs, glob); }) &&
         (wide.kinds.empty() || wide.kinds == narrow.kinds) &&
         (wide.excluded_namespaces.empty() || wide.excluded_namespaces == narrow.excluded_namespaces) &&
         (wide.namespace_selector->is_null() || *wide.namespace_selector == *narrow.namespace_selector);
}

// A default that a requirement can refuse.
struct RefusableDefault {
  std::string name;
  std::function<std::optional<std::string>(const PlatformDefaults& defaults)> value;
  bool (*refuses)(const Policy& policy, const std::string& value);
};

auto LabelDefault(std::string_view key) {
  return [key](const PlatformDefaults& defaults) {
    const auto found = defaults.labels.find(std::string(key));
    return found != defaults.labels.end() ? std::optional(found->second) : std::nullopt;
  };
}

// What a placeholder will hold is not known yet.
bool FallsOutside(const Globs& allowed, const std::string& value) {
  return !allowed.empty() && value.find("${") == std::string::npos && !MatchesAnyGlob(allowed, value);
}

bool RefusesQueue(const Policy& policy, const std::string& queue) { return FallsOutside(policy.allowed_queues, queue); }

bool RefusesPriorityClass(const Policy& policy, const std::string& name) {
  return FallsOutside(policy.allowed_priority_classes, name);
}

std::vector<RefusableDefault> RefusableDefaults(QueueSystemList systems) {
  const auto deadline = [](const PlatformDefaults& defaults) {
    return defaults.deadline_seconds ? std::optional(FormatDuration(std::chrono::seconds(*defaults.deadline_seconds)))
                                     : std::nullopt;
  };
  const auto refuses_deadline = [](const Policy& policy, const std::string& value) {
    return policy.limits.run_time && ParseDuration(value) > *policy.limits.run_time;
  };
  const auto queue = [](const PlatformDefaults& defaults) {
    return defaults.queue.empty() ? std::nullopt : std::optional(defaults.queue);
  };
  std::vector<RefusableDefault> all = {{"deadline", deadline, refuses_deadline}, {"queue", queue, RefusesQueue}};
  for (const QueueSystem* system : systems) {
    all.push_back(
        {fmt::format("{} queue", system->info().name), LabelDefault(system->info().queue_label), RefusesQueue});
    all.push_back({"priority class", LabelDefault(system->info().priority_label), RefusesPriorityClass});
  }
  return all;
}

}  // namespace

std::vector<std::string> FindRefusedDefaults(const Policy& policy, const PolicySet& set) {
  std::vector<std::string> conflicts;
  std::vector<const Policy*> all = set.All();
  SortForDefaults(all);
  const std::span<const Policy* const> earlier(all.begin(), std::ranges::find(all, &policy));
  for (const RefusableDefault& field : RefusableDefaults(policy.known_queue_systems)) {
    const std::optional<std::string> value = policy.defaults ? field.value(*policy.defaults) : std::nullopt;
    for (const Policy* other : all) {
      if (!value || other == &policy || !field.refuses(*other, *value) || !MayMatchOneJob(policy, *other)) continue;
      const auto comes_first = [&](const Policy* rival) {
        return rival->defaults && field.value(*rival->defaults) &&
               (MatchesAllOf(*rival, *other) || MatchesAllOf(*rival, policy));
      };
      if (std::ranges::any_of(earlier, comes_first)) continue;
      const bool passed_over = !policy.own_namespace.empty() && other->own_namespace.empty();
      conflicts.push_back(
          fmt::format("policy {} would refuse its default {} {}{}", other->name, field.name, Quote(*value),
                      passed_over ? ", so that default is not used"
                                  : fmt::format("; give {} a default of its own, and a higher priority", other->name)));
    }
  }
  return conflicts;
}

}  // namespace jobgate
