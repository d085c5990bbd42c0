#include "validate/pod/fields.h"

namespace jobgate::pod {

bool IsFilled(const Field& field) {
  if (field.is_string()) return !field.text().empty();
  return field.is_array() ? field.size() > 0 : field.exists();
}

bool Require(const Field& field, Findings& out) {
  if (IsFilled(field)) return true;
  const std::string name = FieldName(field);
  out.Error(field, fmt::format("{} is {}", name, field ? "empty" : "missing"),
            field.is_array() ? fmt::format("add an item to {}", name) : fmt::format("set {}", name));
  return false;
}

bool RequireBetween(const Field& field, int64_t minimum, int64_t maximum, Findings& out) {
  return Require(field, out) && CheckBetween(field, minimum, maximum, out);
}

bool CheckNameIfFilled(const Field& field, NameFormat format, std::string_view what, Findings& out) {
  return field.text().empty() || CheckName(field, format, what, out);
}

bool CheckUnique(const Field& field, NameSet& seen, std::string_view what, Findings& out) {
  if (field.text().empty() || seen.Insert(field.text())) return true;
  out.Error(field, fmt::format("{} {} is used twice", what, Quote(field.text())), "change or remove one of the two");
  return false;
}

void ReportConflict(const Field& second, std::string_view first, Findings& out) {
  out.Error(second, fmt::format("{} cannot be used together with {}", FieldName(second), first),
            "remove one of the two");
}

std::string_view ChooseOne(const Field& parent, Words keys, Words others, Findings& out) {
  std::string_view chosen;
  bool unknown_key = false;
  for (const auto [key, value] : parent.members()) {
    if (!Contains(keys, key)) {
      unknown_key = unknown_key || !Contains(others, key);
    } else if (chosen.empty()) {
      chosen = key;
    } else {
      ReportConflict(value, chosen, out);
      return {};
    }
  }
  if (chosen.empty() && !unknown_key) {
    out.Error(parent, fmt::format("{} has none of {}", FieldName(parent), ListOf(keys)),
              fmt::format("add one of them, or remove {}", FieldName(parent)));
  }
  return chosen;
}

bool CheckNoDotDot(const Field& path, Findings& out) {
  const std::string_view text = path.text();
  if (text.find("..") == std::string_view::npos || !Contains(Split(text, '/'), "..")) return true;
  out.Error(path, fmt::format("{} {} steps up with \"..\"", FieldName(path), Quote(text)),
            "write the path without \"..\"");
  return false;
}

bool CheckRelativePath(const Field& path, Findings& out) {
  if (!path.text().starts_with('/')) return CheckNoDotDot(path, out);
  out.Error(path, fmt::format("{} {} is absolute, and has to be relative", FieldName(path), Quote(path.text())),
            "remove the leading \"/\"");
  return false;
}

Declarations::Declarations(const Field& list) : list_(list), complete_(!list || list.is_array()) {
  for (const Field item : list.items()) {
    const std::string_view name = item["name"].text();
    if (name.empty()) {
      complete_ = false;
    } else {
      names_.Insert(name);
    }
  }
}

bool Declarations::CheckReference(const Field& reference, std::string_view noun, std::string_view list_name,
                                  Findings& out) const {
  if (!Require(reference, out)) return false;
  const std::string_view name = reference.text();
  if (names_.Has(name)) return true;
  if (!complete_ || (!list_ && out.Broken(list_))) return false;
  const std::string_view meant = Closest(name, names_.first_few());
  if (!meant.empty() && !IsValidName(meant, NameFormat::kDnsLabel)) return false;
  out.Error(
      reference, fmt::format("the pod has no {} named {}", noun, Quote(name)),
      meant.empty() ? fmt::format("add it to the pod's {}", list_name) : fmt::format("did you mean {}?", Quote(meant)));
  return false;
}

}  // namespace jobgate::pod
