#include <mutex>

#include "base/failure.h"
#include "base/text.h"
#include "document/yaml/reader.h"
#include "validate/schema/schema.h"
#include "validate/schema/schema_node.h"

namespace jobgate {
namespace {

constexpr std::string_view kGeneratedFile = "kubernetes.json";

Document MemberOf(const Document& map, std::string_view key) {
  const Cell* member = map ? map->Find(key) : nullptr;
  return member != nullptr ? Document(map, member) : nullptr;
}

Document ReadSchemaYaml(std::string_view text, std::string_view file) {
  const std::vector<SourceDocument> documents = ReadDocuments(text);
  if (documents.empty()) return nullptr;
  const SourceDocument& first = documents.front();
  if (first.error) throw Failure(fmt::format("schemas/{}: {}", file, first.error->message));
  return first.value;
}

// The generated file has a line for each definition.
Document FindGenerated(std::string_view name) {
  const std::string_view text = EmbeddedSchemaFile(kGeneratedFile);
  const std::string key = fmt::format("\n\"{}\":", name);
  const size_t start = text.find(key);
  if (start == std::string_view::npos) return nullptr;
  const std::string_view rest = text.substr(start + key.size());
  const std::string_view line = rest.substr(0, rest.find('\n'));
  return ParseDocument(line.substr(0, line.rfind('}') + 1));
}

// In a YAML file a definition starts with its name, indented by two, and ends at the next such name.
Document FindInYaml(std::string_view file, std::string_view name) {
  const std::string_view text = EmbeddedSchemaFile(file);
  const size_t start = text.find(fmt::format("\n  {}:", name));
  if (start == std::string_view::npos) return nullptr;
  size_t end = text.find("\n  ", start + 1);
  while (end != std::string_view::npos && (text[end + 3] == ' ' || text[end + 3] == '#'))
    end = text.find("\n  ", end + 1);
  return MemberOf(ReadSchemaYaml(text.substr(start, end - start), file), name);
}

// The files of schemas/. A run needs few of their definitions, so each is parsed and compiled when it is first needed.
class SchemaLibrary {
 public:
  const SchemaNode* Compile(std::string_view file, std::string_view definition) {
    const auto find = [this, own = std::string(file)](const std::string& name) { return Find(own, name); };
    return compiler_.Compile(*MakeDocument({{"$ref", definition}}), definitions_.emplace_back(find));
  }

 private:
  Document Find(const std::string& file, const std::string& name) {
    const std::string_view text = EmbeddedSchemaFile(file);
    Document found;
    if (!file.ends_with(".json")) {
      found = FindInYaml(file, name);
    } else if (file != kGeneratedFile) {
      Document& whole = json_files_[file];
      if (!whole) whole = MemberOf(ParseDocument(text), "definitions");
      found = MemberOf(whole, name);
    }
    if (!found) found = FindGenerated(name);
    if (found) return found;
    const Document imports = MemberOf(ReadSchemaYaml(text.substr(0, text.find("\ndefinitions:")), file), "imports");
    for (const Cell& imported : imports ? imports->children() : std::span<const Cell>()) {
      if (Document definition = FindInYaml(imported.text(), name)) return definition;
    }
    throw Failure(fmt::format("schemas/{} has no definition {}", file, name));
  }

  SchemaCompiler compiler_;
  std::deque<SchemaCompiler::Definitions> definitions_;
  std::map<std::string, Document> json_files_;
};

}  // namespace

const Schema& Schema::BuiltIn(std::string_view file, std::string_view definition) {
  static std::mutex mutex;
  // It is never freed, since that would take a twentieth of a short run.
  static SchemaLibrary& library = *new SchemaLibrary;
  static std::map<std::string, Schema, std::less<>> schemas;
  const std::lock_guard lock(mutex);
  if (const auto found = schemas.find(definition); found != schemas.end()) return found->second;
  return schemas.emplace(definition, Schema(nullptr, SchemaLink(library.Compile(file, definition)).get()))
      .first->second;
}

}  // namespace jobgate
