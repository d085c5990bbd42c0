#include "policy/namespace_policy.h"

#include <string>
#include <string_view>

#include "base/text.h"
#include "job/findings.h"
#include "kube/names.h"

namespace jobgate {
namespace {

constexpr std::string_view kPlaceholderStart = "${namespace.";
constexpr std::string_view kLabelsPrefix = "labels.";

// `value_of` takes "name" or "labels.KEY". Nothing if it has no value for one of them.
template <typename ValueOf>
std::optional<std::string> FillPlaceholders(std::string_view text, ValueOf value_of) {
  std::string filled;
  for (size_t at = text.find(kPlaceholderStart); at != std::string_view::npos; at = text.find(kPlaceholderStart)) {
    filled += text.substr(0, at);
    text.remove_prefix(at + kPlaceholderStart.size());
    const size_t end = text.find('}');
    if (end == std::string_view::npos) return std::nullopt;
    const std::optional<std::string_view> value = value_of(text.substr(0, end));
    if (!value) return std::nullopt;
    filled += *value;
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

Json SampleOf(const Field& field, Findings& faults) {
  Json sample = field.ToJson();
  if (field.is_string()) {
    const auto filled = FillPlaceholders(field.text(), [](std::string_view what) {
      const bool is_label =
          what.starts_with(kLabelsPrefix) && IsValidName(what.substr(kLabelsPrefix.size()), NameFormat::kQualifiedName);
      return what == "name" || is_label ? std::optional<std::string_view>("x") : std::nullopt;
    });
    if (!filled)
      faults.Error(field, fmt::format("{} has an unknown placeholder", Show(field)),
                   "write ${namespace.name} or ${namespace.labels.KEY}");
    sample = filled.value_or("x");
  }
  for (size_t i = 0; field.is_array() && i < field.size(); ++i) sample[i] = SampleOf(field.item(i), faults);
  for (const auto [key, member] : field.members()) sample[std::string(key)] = SampleOf(member, faults);
  return sample;
}

}  // namespace

Json WithSampleNamespace(const Field& defaults, Findings& faults) { return SampleOf(defaults, faults); }

PlatformDefaults ForNamespace(PlatformDefaults defaults, const JobNamespace& job_namespace, bool& unknown) {
  const auto value_of = [&](std::string_view what) -> std::optional<std::string_view> {
    if (!what.starts_with(kLabelsPrefix)) return job_namespace.name();
    const Cell* metadata = job_namespace.metadata();
    if (metadata == nullptr) {
      unknown = true;
      return std::nullopt;
    }
    const Tree tree(*metadata);
    const Field label = tree.root()["labels"][what.substr(kLabelsPrefix.size())];
    return label.text().empty() ? std::nullopt : std::optional(label.text());
  };
  // Whether the value is kept.
  const auto fill = [&](std::string& text) {
    const std::optional<std::string> filled = FillPlaceholders(text, value_of);
    text = filled.value_or("");
    return filled.has_value();
  };
  fill(defaults.queue);
  for (PlatformDefaults::Strings* map :
       {&defaults.labels, &defaults.annotations, &defaults.env, &defaults.gpu_node_selector}) {
    for (auto entry = map->begin(); entry != map->end();)
      entry = fill(entry->second) ? std::next(entry) : map->erase(entry);
  }
  for (std::string& secret : defaults.image_pull_secrets) fill(secret);
  std::erase(defaults.image_pull_secrets, "");
  std::erase_if(defaults.gpu_tolerations,
                [&](const Json& toleration) { return !FillPlaceholders(toleration.value("value", ""), value_of); });
  for (Json& toleration : defaults.gpu_tolerations) {
    if (toleration.contains("value")) fill(toleration["value"].get_ref<std::string&>());
  }
  return defaults;
}

}  // namespace jobgate
