#include "policy/policy.h"

#include <algorithm>
#include <utility>

#include "base/budget.h"

namespace jobgate {
namespace {

void RaiseCaps(const ResourceList& raised, ResourceList& caps, Limits::Exempt& exempt) {
  for (const auto& [name, cap] : caps) caps.Set(name, std::max(cap, raised[name]));
  for (const auto& [resource, amount] : raised) {
    bool is_exempt = false;
    for (const auto& [glob, cap] : caps) {
      if (glob == resource || amount <= cap || !CapCovers(glob, resource)) continue;
      exempt[glob].push_back(resource);
      is_exempt = true;
    }
    if (is_exempt && !caps.Find(resource)) caps.Set(resource, amount);
  }
}

}  // namespace

bool PolicyVocabulary::Knows(const KindDeclaration& declared) const {
  const std::string name = declared.full_name();
  return std::ranges::count(kinds, name) > 0 && std::ranges::count(replaceable_kinds, name) == 0;
}

void PolicyVocabulary::Add(const KindDeclaration& declared) {
  std::erase(replaceable_kinds, declared.full_name());
  for (const std::string& name : {declared.kind, declared.full_name()}) {
    if (std::ranges::count(kinds, name) == 0) kinds.push_back(name);
  }
}

bool MatchesGlob(std::string_view glob, std::string_view text) {
  constexpr size_t kNone = std::string_view::npos;
  size_t in_glob = 0;
  size_t after_star = kNone;
  size_t star_end = 0;
  // A tenant can write both the glob and the text, and many of each.
  constexpr size_t kCharactersPerByte = 16;
  Budget::Spend(1 + glob.size() / kCharactersPerByte);
  for (size_t in_text = 0; in_text < text.size();) {
    if (in_glob < glob.size() && glob[in_glob] == '*') {
      after_star = ++in_glob;
      star_end = in_text;
    } else if (in_glob < glob.size() && (glob[in_glob] == '?' || glob[in_glob] == text[in_text])) {
      ++in_glob;
      ++in_text;
    } else if (after_star != kNone) {
      Budget::Spend(1 + in_text - star_end);
      in_glob = after_star;
      in_text = ++star_end;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', in_glob) == kNone;
}

bool MatchesAnyGlob(const std::vector<std::string>& globs, std::string_view text) {
  return std::ranges::any_of(globs, [&](const std::string& glob) { return MatchesGlob(glob, text); });
}

bool CapCovers(std::string_view cap, std::string_view resource) {
  return cap == resource || (resource.find_first_of("*?") == std::string_view::npos && MatchesGlob(cap, resource));
}

void RaiseLimits(const std::vector<const Exception*>& exceptions, Limits& limits) {
  Limits highest;
  for (const Exception* exception : exceptions) {
    limits.replicas = std::max(limits.replicas, exception->limits.replicas);
    limits.gpus = std::max(limits.gpus, exception->limits.gpus);
    limits.pod_gpus = std::max(limits.pod_gpus, exception->limits.pod_gpus);
    limits.run_time = std::max(limits.run_time, exception->limits.run_time);
    highest.resources.Raise(exception->limits.resources);
    highest.pod_resources.Raise(exception->limits.pod_resources);
  }
  RaiseCaps(highest.resources, limits.resources, limits.exempt);
  RaiseCaps(highest.pod_resources, limits.pod_resources, limits.pod_exempt);
}

std::optional<bool> Policy::Matches(const JobNamespace& job_namespace, std::string_view kind,
                                    std::string_view group) const {
  const auto names_kind = [&](std::string_view listed) {
    const size_t dot = listed.find('.');
    return listed == kind ||
           (dot != std::string_view::npos && listed.substr(0, dot) == kind && listed.substr(dot + 1) == group);
  };
  const std::string_view where = job_namespace.name();
  if (!namespaces.empty() && !MatchesAnyGlob(namespaces, where)) return false;
  if (!where.empty() && MatchesAnyGlob(excluded_namespaces, where)) return false;
  if (!kinds.empty() && std::ranges::none_of(kinds, names_kind)) return false;
  if (namespace_selector->size() == 0) return true;
  return where.empty() ? false : job_namespace.Meets(*namespace_selector);
}

void PolicySet::Add(std::shared_ptr<const Policy> policy) {
  if (const std::string& own_namespace = policy->own_namespace; !own_namespace.empty()) {
    by_namespace.emplace(own_namespace, std::move(policy));
    return;
  }
  const size_t place = policies.size();
  policies.push_back(*policy);
  for (const auto list : {&AcceleratorNames::resources, &AcceleratorNames::device_classes, &AcceleratorNames::ignored})
    (accelerators.*list).insert((policy->accelerators.*list).begin(), (policy->accelerators.*list).end());
  for (const std::string& glob : policy->namespaces)
    by_prefix_[glob.substr(0, glob.find_first_of("*?"))].push_back(place);
  if (!policy->namespaces.empty()) return;
  const Tree selector(policy->namespace_selector);
  for (const auto [key, value] : selector.root()["matchLabels"].members()) {
    if (key != kNamespaceNameLabel) return by_label_[std::string(key)][std::string(value.text())].push_back(place);
  }
  others_.push_back(place);
}

PolicySet::Places PolicySet::PlacesThatMayMatch(const JobNamespace& job_namespace) const {
  Places places = others_;
  const auto add = [&places](const Places& more) { places.insert(places.end(), more.begin(), more.end()); };
  const auto add_found = [&add](const PlacesByText& index, std::string_view text) {
    if (const auto found = index.find(text); found != index.end()) add(found->second);
  };
  const std::string_view name = job_namespace.name();
  for (size_t length = 0; length <= name.size() && !by_prefix_.empty(); ++length)
    add_found(by_prefix_, name.substr(0, length));
  for (const auto& [key, by_value] : by_label_) {
    if (name.empty()) break;
    if (const Cell* metadata = job_namespace.metadata()) {
      add_found(by_value, Tree(*metadata).root()["labels"][key].text());
    } else {
      for (const auto& [value, of_value] : by_value) add(of_value);
    }
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

std::vector<const Policy*> PolicySet::All() const {
  std::vector<const Policy*> all;
  all.reserve(policies.size() + by_namespace.size());
  for (const Policy& policy : policies) all.push_back(&policy);
  for (const auto& [own_namespace, policy] : by_namespace) all.push_back(policy.get());
  return all;
}

std::vector<const Policy*> PolicySet::Matching(const JobNamespace& job_namespace, std::string_view kind,
                                               std::string_view group, std::vector<const Policy*>* undecided) const {
  std::vector<const Policy*> matching;
  const auto consider = [&](const Policy& policy) {
    const std::optional<bool> matches = policy.Matches(job_namespace, kind, group);
    if (matches == true) matching.push_back(&policy);
    if (!matches && undecided != nullptr) undecided->push_back(&policy);
  };
  for (const size_t place : PlacesThatMayMatch(job_namespace)) consider(policies[place]);
  for (auto [own, end] = by_namespace.equal_range(job_namespace.name()); own != end; ++own) consider(*own->second);
  return matching;
}

void SortForDefaults(std::vector<const Policy*>& policies) {
  if (policies.size() < 2) return;
  std::ranges::stable_sort(policies, std::greater(), [](const Policy* policy) {
    return std::pair(!policy->own_namespace.empty(), policy->priority);
  });
}

std::string_view ActionName(Action action) {
  switch (action) {
    case Action::kAudit:
      return "Audit";
    case Action::kWarn:
      return "Warn";
    case Action::kMarkFailed:
      return "MarkFailed";
    case Action::kDeny:
      break;
  }
  return "Deny";
}

}  // namespace jobgate
