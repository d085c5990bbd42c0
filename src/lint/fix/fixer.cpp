#include "lint/fix/fixer.h"

#include <map>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"

namespace jobgate {
namespace {

struct DocumentEdits {
  DocumentPlace place;
  std::vector<PlacedEdit> edits;
};

// The key is the offset of the document in its file.
using FileEdits = std::map<size_t, DocumentEdits>;

FileEdits EditsIn(const std::vector<Result>& results) {
  FileEdits edits;
  for (const Result& result : results) {
    if (!result.editable) continue;
    const auto& place = *result.editable;
    for (const LocatedFinding& located : result.findings) {
      const Finding& finding = located.finding;
      if (!finding.edit) continue;
      DocumentEdits& document = edits[place.offset];
      document.place = place;
      document.edits.push_back({place.object / finding.path, *finding.edit});
    }
  }
  return edits;
}

std::vector<Splice> PlanFile(std::string_view text, const FileEdits& edits) {
  std::vector<Splice> splices;
  for (const auto& [offset, document] : edits) {
    if (offset > text.size()) break;  // Someone has changed the file since it was linted.
    for (Splice& splice :
         PlanSplices(text.substr(offset, document.place.size), document.place.dialect, document.edits)) {
      splices.emplace_back(std::move(splice)).offset += offset;
    }
  }
  return splices;
}

// Returns whether it made an edit. `inputs` then holds the changed text.
bool FixOnce(Inputs& inputs, const LintOptions& options, std::map<size_t, FixedFile>& fixed) {
  std::map<size_t, FileEdits> found;
  size_t next = 0;
  LintFiles(inputs, options, [&](const std::vector<Result>& results) {
    if (FileEdits edits = EditsIn(results); !edits.empty()) found[next] = std::move(edits);
    ++next;
  });
  bool changed = false;
  for (const auto& [index, edits] : found) {
    Input& input = inputs.files[index];
    auto entry = fixed.find(index);
    if (entry == fixed.end()) {
      EditedFile file(input.bytes ? *input.bytes : ReadFile(input.path));
      // Text that does not survive decoding, such as UTF-16 that is cut short, cannot keep its other bytes.
      if (file.Bytes() != file.original_bytes()) continue;
      entry = fixed.emplace(index, FixedFile{index, std::move(file)}).first;
    }
    FixedFile& target = entry->second;
    const std::vector<Splice> splices = PlanFile(target.file.text(), edits);
    if (splices.empty()) continue;
    target.file.Apply(splices);
    target.edits += std::ssize(splices);
    input.bytes = target.file.Bytes();
    changed = true;
  }
  return changed;
}

}  // namespace

std::vector<FixedFile> FixInMemory(Inputs inputs, LintOptions options) {
  // Each round lints the whole job, so it must make many edits. This many findings still fit a review's Budget.
  options.settings.max_findings = 10'000;
  // Each round gets at least one level deeper into a document.
  constexpr size_t kMostRounds = kMaxNestingDepth;
  std::map<size_t, FixedFile> fixed;
  for (size_t round = 0; round < kMostRounds; ++round) {
    if (!FixOnce(inputs, options, fixed)) break;
  }
  std::vector<FixedFile> changed;
  for (auto& [index, file] : fixed) {
    if (file.edits > 0) changed.push_back(std::move(file));
  }
  return changed;
}

void WriteFixedFile(const Input& input, const FixedFile& fixed) {
  if (ReadFile(input.path) != fixed.file.original_bytes()) {
    throw Failure(fmt::format("{} changed while it was being fixed, and is left as it is", Printable(input.path)));
  }
  ReplaceFile(input.path, fixed.file.Bytes());
}

}  // namespace jobgate
