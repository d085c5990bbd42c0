#include <algorithm>
#include "kinds/skypilot/file_rules.h"
#include "kinds/skypilot/recognise.h"
#include "kinds/skypilot/skypilot.h"

namespace jobgate::skypilot {
namespace {

class TaskFileFormat final : public FileFormat {
 public:
  Dialect dialect() const override { return Dialect::kPyYaml; }

  bool Recognises(const SourceDocument& document) const override {
    return document.error ? !document.error->by_braces && ResemblesTask(document.text) : IsTask(*document.value);
  }

  std::vector<FileEntry> Read(std::string_view text) const override {
    std::vector<SourceDocument> documents = ReadDocuments(text, {.dialect = dialect()});
    const bool has_header = documents.size() > 1 && IsHeader(*documents.front().value);
    std::vector<FileEntry> entries;
    for (SourceDocument& document : documents) {
      const bool is_header = has_header && &document == &documents.front();
      const bool is_ours = document.error ? document.text.find("apiVersion") == std::string_view::npos
                                          : is_header || MayBeTask(*document.value);
      if (is_ours) entries.push_back({std::move(document), is_header ? "SkyPipeline" : "SkyTask", is_header});
    }

    const size_t first_task = has_header ? 1 : 0;
    std::vector<const Cell*> tasks;
    for (size_t i = first_task; i < entries.size(); ++i) tasks.push_back(entries[i].document.value.get());
    const Pipeline pipeline(has_header ? entries.front().document.value.get() : nullptr, std::move(tasks));
    if (pipeline.is_group()) entries.front().group_key = "execution";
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

  bool OwnsVariable(const Cell& job, const Path& place, std::string_view name) const override {
    // In these SkyPilot or a shell fills in any variable, which --env may give.
    constexpr std::string_view kFilledIn[] = {"run",     "setup",       "event_callback", "envs",    "secrets",
                                              "workdir", "file_mounts", "volumes",        "service", "pool"};
    const Tree tree(job);
    const auto declares = [&](const char* map) { return tree.root()[map].contains(name); };
    const auto is_under = [&](std::string_view key) { return place.StartsWith({std::string(key)}); };
    return name.starts_with("SKYPILOT_") || declares("envs") || declares("secrets") ||
           std::ranges::any_of(kFilledIn, is_under);
  }

  KnownCredentials CredentialsOf(const Cell& job) const override { return skypilot::CredentialsOf(job); }
};

}  // namespace

const FileFormat& TaskFiles() {
  static const TaskFileFormat kFormat;
  return kFormat;
}

}  // namespace jobgate::skypilot
