#include "kinds/skypilot/task_files.h"

#include "kinds/skypilot/candidates.h"
#include "kinds/skypilot/file_rules.h"
#include "kinds/skypilot/recognise.h"
#include "kinds/skypilot/secrets.h"

namespace jobgate::skypilot {
namespace {

class TaskFileFormat final : public FileFormat {
 public:
  Dialect dialect() const override { return Dialect::kPyYaml; }

  bool Recognises(const Document& document) const override {
    return document.error ? ResemblesTask(document.text) : IsTask(document.value);
  }

  std::vector<FileEntry> Read(std::string_view text) const override {
    std::vector<Document> documents = ReadDocuments(text, {.dialect = dialect(), .positions = true});
    const bool has_header = documents.size() > 1 && IsHeader(documents.front().value);
    std::vector<FileEntry> entries;
    for (Document& document : documents) {
      const bool is_header = has_header && &document == &documents.front();
      const bool is_ours = document.error ? document.text.find("apiVersion") == std::string_view::npos
                                          : is_header || MayBeTask(document.value);
      if (is_ours) entries.push_back({std::move(document), is_header ? "SkyPipeline" : "SkyTask", is_header});
    }

    const size_t first_task = has_header ? 1 : 0;
    std::vector<const Json*> tasks;
    for (size_t i = first_task; i < entries.size(); ++i) tasks.push_back(&entries[i].document.value);
    const Pipeline pipeline(has_header ? &entries.front().document.value : nullptr, std::move(tasks));
    for (size_t i = 0; i < entries.size(); ++i) {
      if (entries[i].document.error) continue;
      Findings found;
      CheckSpelling(entries[i].document, found);
      entries[i].is_header ? pipeline.CheckHeader(found) : pipeline.CheckMember(i - first_task, found);
      entries[i].findings = found.Take();
    }
    return entries;
  }

  Json WithCandidate(Json job, const std::string& candidate) const override {
    return skypilot::WithCandidate(std::move(job), candidate);
  }

  std::string HideSecrets(std::string text, const Json& job) const override {
    return skypilot::HideSecrets(std::move(text), job);
  }
};

}  // namespace

const FileFormat& TaskFiles() {
  static const TaskFileFormat kFormat;
  return kFormat;
}

}  // namespace jobgate::skypilot
