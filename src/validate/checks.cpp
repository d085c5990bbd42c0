#include "validate/checks.h"

#include "kube/quantity.h"

namespace jobgate {
namespace {

bool IsZeroValue(const Field& field) {
  if (field.is_object()) {
    for (const auto [key, value] : field.members()) {
      if (!IsZeroValue(value)) return false;
    }
    return true;
  }
  if (field.is_array()) return field.size() == 0;
  if (field.is_string()) return field.text().empty();
  return !field || field.integer() == 0 || field.boolean() == false;
}

bool HoldsQuantities(std::string_view key) {
  return Contains({"limits", "requests", "overhead", "minResources", "sizeLimit", "divisor"}, key);
}

std::optional<Field> FindDifferenceIn(const Field& now, const Field& before, bool quantities) {
  if (now == before) return std::nullopt;
  if (now.is_array() && before.is_array() && now.size() == before.size()) {
    for (size_t i = 0; i < now.size(); ++i) {
      if (auto difference = FindDifferenceIn(now.item(i), before.item(i), false)) return difference;
    }
    return std::nullopt;
  }
  if (now.is_object() && before.is_object()) {
    for (const auto [key, value] : now.members()) {
      if (auto difference = FindDifferenceIn(value, before[key], quantities || HoldsQuantities(key))) return difference;
    }
    for (const auto [key, value] : before.members()) {
      if (!now[key] && !IsZeroValue(value)) return now[key];
    }
    return std::nullopt;
  }
  if (quantities && Quantity::Read(now) && Quantity::Read(now) == Quantity::Read(before)) return std::nullopt;
  return IsZeroValue(now) && IsZeroValue(before) ? std::nullopt : std::optional(now);
}

bool CheckKey(const Field& at, std::string_view key, std::string_view as_checked, std::string_view what,
              Findings& out) {
  const std::optional<NameFault> fault = FindNameFault(as_checked, NameFormat::kQualifiedName);
  if (fault) out.Error(at, fmt::format("the {} key {} {}", what, Quote(key), fault->problem), fault->fix);
  return !fault;
}

}  // namespace

bool CheckOneOf(const Field& field, Words choices, Findings& out, Severity severity) {
  const std::string_view word = field.text();
  if (word.empty() || Contains(choices, word)) return true;
  out.Add(severity, field.origin(), fmt::format("{} cannot be {}", FieldName(field), Quote(word)),
          SuggestOneOf(word, choices))
      .edit = RespellValue(word, choices);
  return false;
}

bool CheckOneOfIfWritten(const Field& field, Words choices, Findings& out) {
  return !field || RequireOneOf(field, choices, out);
}

bool RequireOneOf(const Field& field, Words choices, Findings& out) {
  if (!field.text().empty()) return CheckOneOf(field, choices, out);
  out.Error(field, fmt::format("{} is {}", FieldName(field), field ? "empty" : "missing"), "use " + ListOf(choices));
  return false;
}

bool CheckAtLeast(const Field& field, int64_t minimum, Findings& out) {
  const std::optional<int64_t> value = field.integer();
  if (!value || *value >= minimum) return true;
  out.Error(field, fmt::format("{} cannot be {}", FieldName(field), *value), fmt::format("use {} or more", minimum));
  return false;
}

bool CheckBetween(const Field& field, int64_t minimum, int64_t maximum, Findings& out) {
  const std::optional<int64_t> value = field.integer();
  if (!value || (*value >= minimum && *value <= maximum)) return true;
  out.Error(field, fmt::format("{} cannot be {}", FieldName(field), *value),
            fmt::format("use a number from {} to {}", minimum, maximum));
  return false;
}

bool CheckMaxItems(const Field& list, size_t most, Findings& out) {
  if (list.size() <= most) return true;
  out.Error(list, fmt::format("{} has {} items", FieldName(list), list.size()), fmt::format("use at most {}", most))
      .magnitude = static_cast<double>(list.size());
  return false;
}

bool CheckName(const Field& field, NameFormat format, std::string_view what, Findings& out) {
  const std::optional<NameFault> fault = FindNameFault(field.text(), format);
  if (!fault) return true;
  if (field.text().empty()) {
    out.Error(field, fmt::format("{} is missing", what), "set " + FieldName(field));
  } else {
    out.Error(field, fmt::format("{} {} {}", what, Quote(field.text()), fault->problem), fault->fix);
  }
  return false;
}

bool CheckChildName(const Workload& job, std::string_view child, NameFormat format, std::string_view what,
                    Findings& out) {
  // A missing name is reported by its own rule.
  const std::optional<NameFault> fault = job.name.empty() ? std::nullopt : FindNameFault(child, format);
  if (!fault) return true;
  const size_t limit = format == NameFormat::kDnsSubdomain ? kMaxSubdomainLength : kMaxLabelLength;
  const size_t excess = child.size() > limit ? child.size() - limit : 0;
  const size_t written = job.name_field.text().size();
  const size_t kept = job.name == job.name_field.text() ? written : job.name.size() - std::string_view("xxxxx").size();
  std::string fix = "rename the job: " + fault->fix;
  if (excess > 0 && excess < kept && fault->fix.starts_with("shorten")) {
    fix = fmt::format("shorten the name from {} to {} characters or fewer", written, kept - excess);
  }
  out.Error(job.name_field, fmt::format("{} would be named {}, which {}", what, Quote(child), fault->problem), fix)
      .magnitude = static_cast<double>(excess);
  return false;
}

void CheckLabels(const Field& labels, Findings& out) {
  for (const auto [key, value] : labels.members()) {
    if (CheckKey(value, key, key, "label", out)) CheckName(value, NameFormat::kLabelValue, "the label value", out);
  }
}

void CheckAnnotations(const Field& annotations, Findings& out) {
  constexpr size_t kMostBytes = size_t{256} << 10;
  size_t bytes = 0;
  for (const auto [key, value] : annotations.members()) {
    CheckKey(value, key, Lower(key), "annotation", out);
    bytes += key.size() + value.text().size();
  }
  if (bytes <= kMostBytes) return;
  out.Error(annotations, fmt::format("the annotations take {} bytes, above the {} allowed", bytes, kMostBytes),
            "move the large ones to a ConfigMap")
      .magnitude = static_cast<double>(bytes);
}

std::string FieldName(const Field& field) {
  const Path path = field.path();
  const auto& steps = path.steps();
  auto key = steps.end();
  while (key != steps.begin()) {
    if (std::holds_alternative<std::string>(*--key)) break;
  }
  const std::string name = Path(std::vector<Path::Step>(key, steps.end())).str();
  // A lone odd key reads better without its brackets.
  if (name.starts_with("[\"") && name.ends_with("\"]")) return name.substr(1, name.size() - 2);
  return name.empty() ? "the document" : name;
}

std::optional<Field> FindDifference(const Field& now, const Field& before) {
  return FindDifferenceIn(now, before, false);
}

bool CheckUnchanged(const Field& now, const Field& before, Findings& out) {
  const std::optional<Field> difference = FindDifference(now, before);
  if (!difference) return true;
  out.Error(*difference, fmt::format("{} cannot be changed once the object exists", FieldName(*difference)),
            "undo the change, or delete the object and create it again");
  return false;
}

}  // namespace jobgate
