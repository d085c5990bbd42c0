#include "policy/load.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/failure.h"
#include "base/file.h"
#include "base/text.h"
#include "document/yaml/reader.h"

namespace jobgate {
namespace {

namespace fs = std::filesystem;

std::string HashOf(const std::vector<PolicyFile>& files) {
  uint64_t hash = HashText("");
  for (const PolicyFile& file : files) hash = HashText(file.text, hash);
  return fmt::format("{:016x}", hash);
}

bool IsBlank(std::string_view text) { return text.find_first_not_of(" \t\r\n") == std::string_view::npos; }

// `shown` is the folder as the user calls it. `seen` ends loops of symbolic links.
void ReadPolicyFolder(const fs::path& folder, const fs::path& shown, std::set<fs::path>& seen,
                      std::vector<PolicyFile>& files) {
  std::error_code error;
  const bool is_top = seen.empty();
  // A mounted ConfigMap swaps all its files at once, through this link. Following it once never mixes two versions.
  fs::path version = fs::canonical(folder / "..data", error);
  if (version.empty()) version = fs::canonical(folder, error);
  if (!error && !seen.insert(version).second) return;
  fs::directory_iterator entry(version, error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.')) continue;
    if (std::error_code ignored; entry->is_directory(ignored)) {
      // That is where `jobgate policy test` looks for sample jobs.
      if (name != "tests") ReadPolicyFolder(entry->path(), shown / name, seen, files);
    } else if (Contains({".yaml", ".yml", ".json"}, entry->path().extension().native())) {
      std::string text = ReadFile(entry->path());
      // A subfolder may hold other things, such as jobs.
      const std::string decoded = is_top ? "" : DecodeText(text);
      if (IsBlank(decoded) || decoded.find("jobgate.dev/v") != std::string::npos)
        files.push_back({shown / name, std::move(text)});
    }
  }
  if (error) throw Failure(fmt::format("cannot read {}: {}", Printable(shown.native()), error.message()));
}

constexpr std::string_view kDeclarationKind = "JobKind";

bool IsDeclaration(const Field& object) { return object["kind"].text() == kDeclarationKind; }

// The items of a list, as `kubectl get policies -o yaml` prints it, or else the document itself.
std::vector<Field> ObjectsOf(const Field& root) {
  if (!root["kind"].text().ends_with("List") || !root["items"].is_array()) return {root};
  std::vector<Field> objects;
  for (const Field item : root["items"].items()) objects.push_back(item);
  return objects;
}

class PolicyParser {
 public:
  PolicyParser(PolicyVocabulary vocabulary, std::string_view default_namespace)
      : vocabulary_(std::move(vocabulary)), default_namespace_(default_namespace) {}

  // Call it for every file before Parse, since a policy may name a kind that a later file declares.
  void ParseKinds(const PolicyFile& file) {
    file_name_ = Printable(file.name);
    const std::string text = DecodeText(file.text);
    if (text.find(kDeclarationKind) == std::string::npos) return;
    for (const SourceDocument& document : ReadDocuments(text)) {
      const Tree tree(document.value);
      for (const Field& object : ObjectsOf(tree.root())) {
        if (IsDeclaration(object)) ParseDeclaration(document, object);
      }
    }
  }

  void Parse(const PolicyFile& file) {
    file_name_ = Printable(file.name);
    const std::string text = DecodeText(file.text);
    // A file caught half written is empty, and must not lift its requirements.
    if (IsBlank(text))
      Report({1, 1}, "there is no policy here",
             "write one, with `spec: {}` if it is to require nothing, or remove the file");
    for (const SourceDocument& document : ReadDocuments(text)) {
      if (document.error) {
        Report(document.error->position, document.error->message, document.error->fix);
      } else {
        ParseDocument(document);
      }
    }
  }

  // An empty list counts, since a cluster may well have no policies.
  bool found_any() const { return has_empty_list_ || !policies_.empty() || !kinds_.empty(); }

  PolicySet Finish() {
    if (!faults_.empty()) throw Failure(Join(faults_, "\n"));
    PolicySet set;
    set.declared_kinds = kinds_;
    for (const Policy& policy : policies_) set.Add(std::make_shared<const Policy>(policy));
    return set;
  }

 private:
  void Report(Position at, std::string_view message, std::string_view fix) {
    faults_.push_back(fmt::format("{}:{}:{}: {}; {}", file_name_, at.line, at.column, message, fix));
  }

  void ReportFaults(const SourceDocument& document, Findings& faults) {
    for (const RepeatedKey& key : document.repeated_keys) {
      Report(key.second, fmt::format("{} is also on line {}", key.path.str(), key.first.line), "keep one of the two");
    }
    for (const Finding& fault : faults.Take()) {
      if (fault.severity != Severity::kError) continue;
      std::string message = fault.message;
      document.syntax.ShowAsWritten(fault.path, message);
      Report(document.syntax.Locate(fault.path), message, fault.fix);
    }
  }

  void ParseDeclaration(const SourceDocument& document, const Field& object) {
    Findings faults;
    KindDeclaration declared = ReadKindDeclaration(object, vocabulary_, kinds_, faults);
    ReportFaults(document, faults);
    vocabulary_.Add(declared);
    kinds_.push_back(std::move(declared));
  }

  void ParseDocument(const SourceDocument& document) {
    const Tree tree(document.value);
    const std::vector<Field> objects = ObjectsOf(tree.root());
    has_empty_list_ = has_empty_list_ || objects.empty();
    for (const Field& object : objects) {
      if (!IsDeclaration(object)) ParseObject(document, object);
    }
  }

  void ParseObject(const SourceDocument& document, const Field& object) {
    Findings faults;
    Policy policy = ReadPolicy(object, vocabulary_, faults, default_namespace_);
    ReportFaults(document, faults);
    if (!policy.name.empty() && std::ranges::count(policies_, policy.name, &Policy::name) > 0) {
      Report(document.syntax.Locate(object.path() / "metadata" / "name"),
             "another policy is named " + Quote(policy.name), "rename one");
    }
    policies_.push_back(std::move(policy));
  }

  PolicyVocabulary vocabulary_;
  std::string_view default_namespace_;
  bool has_empty_list_ = false;
  std::string file_name_;
  std::vector<std::string> faults_;
  std::vector<Policy> policies_;
  std::vector<KindDeclaration> kinds_;
};

}  // namespace

std::vector<PolicyFile> ReadPolicyFiles(const std::string& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return {{path, ReadFile(path)}};
  std::vector<PolicyFile> files;
  std::set<fs::path> seen;
  ReadPolicyFolder(path, path, seen, files);
  if (files.empty()) throw Failure(fmt::format("{} holds no .yaml, .yml or .json file", Printable(path)));
  std::ranges::sort(files, {}, &PolicyFile::name);
  return files;
}

PolicySet ParsePolicies(const std::vector<PolicyFile>& files, const PolicyVocabulary& vocabulary,
                        std::string_view default_namespace) {
  PolicyParser parser(vocabulary, default_namespace);
  for (const PolicyFile& file : files) parser.ParseKinds(file);
  for (const PolicyFile& file : files) parser.Parse(file);
  PolicySet set = parser.Finish();
  set.hash = HashOf(files);
  if (!parser.found_any() && !files.empty()) {
    throw Failure(
        fmt::format("{}:1:1: there is no policy here; write one, with `spec: {{}}` if it is to require nothing",
                    Printable(files[0].name)));
  }
  return set;
}

}  // namespace jobgate
