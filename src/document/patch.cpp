#include "document/patch.h"

#include <string>

namespace jobgate {
namespace {

// Returns true for equal scalars, and for maps or lists that share their children. Any other pair is left to the
// caller, since a walk here would be repeated at each level.
bool IsPlainlySame(const Cell& from, const Cell& to) {
  return from.children().data() == to.children().data() && from == to;
}

class PatchWriter {
 public:
  void Compare(const Cell& from, const Cell& to) {
    if (from.is_object() && to.is_object()) {
      CompareMaps(from.children(), to.children());
    } else if (from.is_array() && to.is_array()) {
      CompareLists(from.children(), to.children());
    } else if (from != to) {
      Emit("replace", &to);
    }
  }

  std::string Take() { return text_.empty() ? "" : std::move(text_ += ']'); }

 private:
  void Emit(std::string_view operation, const Cell* value) {
    if (constexpr size_t kUsualBytes = 2048; text_.empty()) text_.reserve(kUsualBytes);
    text_ += text_.empty() ? '[' : ',';
    text_.append(R"({"op":")").append(operation).append(R"(","path":)");
    AppendJsonString(pointer_, text_);
    if (value != nullptr) AppendJson(*value, text_.append(R"(,"value":)"));
    text_ += '}';
  }

  // Compares the children at `step`; one that is absent is null.
  void CompareAt(std::string_view step, const Cell* from, const Cell* to) {
    if (from != nullptr && to != nullptr && IsPlainlySame(*from, *to)) return;
    const size_t length = pointer_.size();
    pointer_ += '/';
    for (const char c : step) {
      pointer_ += c == '/' ? '~' : c;
      if (c == '/' || c == '~') pointer_ += c == '/' ? '1' : '0';
    }
    if (from != nullptr && to != nullptr) {
      Compare(*from, *to);
    } else {
      Emit(to == nullptr ? "remove" : "add", to);
    }
    pointer_.resize(length);
  }

  void CompareMaps(std::span<const Cell> from, std::span<const Cell> to) {
    auto old = from.begin();
    for (const Cell& member : to) {
      for (; old != from.end() && MapKey::Less(old->key(), member.key()); ++old) CompareAt(old->key(), &*old, nullptr);
      CompareAt(member.key(), old != from.end() && IsSameText(old->key(), member.key()) ? &*old++ : nullptr, &member);
    }
    for (; old != from.end(); ++old) CompareAt(old->key(), &*old, nullptr);
  }

  void CompareLists(std::span<const Cell> from, std::span<const Cell> to) {
    // Items that both lists end with stay as they are, wherever they have moved to.
    size_t from_end = from.size();
    size_t to_end = to.size();
    while (from.size() != to.size() && from_end > 0 && to_end > 0 && from[from_end - 1] == to[to_end - 1]) {
      --from_end;
      --to_end;
    }
    for (size_t i = 0; i < to_end; ++i) CompareAt(std::to_string(i), i < from_end ? &from[i] : nullptr, &to[i]);
    for (size_t i = from_end; i > to_end; --i) CompareAt(std::to_string(i - 1), &from[i - 1], nullptr);
  }

  std::string pointer_;
  std::string text_;
};

}  // namespace

Patch::Patch(const Cell& from, const Cell& to) {
  PatchWriter writer;
  writer.Compare(from, to);
  text_ = writer.Take();
}

// A value in it may nest as deep as a job may, which ParseJson would refuse.
Json Patch::ToJson() const { return Json::parse(text()); }

}  // namespace jobgate
