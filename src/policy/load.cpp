#include "policy/load.h"

#include <algorithm>
#include <filesystem>

#include "document/failure.h"
#include "document/file.h"
#include "document/reader.h"
#include "document/text.h"
#include "policy/read_policy.h"

namespace jobgate {
namespace {

// FNV-1a: it tells policies apart in a log, and guards nothing.
std::string HashOf(const std::vector<PolicyFile>& files) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const PolicyFile& file : files) {
    for (const unsigned char byte : file.text) hash = (hash ^ byte) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

class PolicyParser {
 public:
  explicit PolicyParser(const PolicyVocabulary& vocabulary) : vocabulary_(vocabulary) {}

  void Parse(const PolicyFile& file) {
    file_name_ = Printable(file.name);
    const std::string text = DecodeText(file.text);
    for (const Document& document : ReadDocuments(text, {.positions = true})) {
      if (document.error) {
        Report(document.error->position, document.error->message, document.error->fix);
      } else {
        ParseDocument(document);
      }
    }
  }

  std::vector<Policy> Finish() {
    if (!faults_.empty()) throw Failure(Join(faults_, "\n"));
    return std::move(policies_);
  }

 private:
  void Report(Position at, std::string_view message, std::string_view fix) {
    faults_.push_back(fmt::format("{}:{}:{}: {}; {}", file_name_, at.line, at.column, message, fix));
  }

  void ParseDocument(const Document& document) {
    for (const RepeatedKey& key : document.repeated_keys) {
      Report(key.second, fmt::format("{} is also on line {}", key.path.str(), key.first.line), "keep one of the two");
    }
    const Tree tree(document.value);
    Findings faults;
    Policy policy = ReadPolicy(tree.root(), vocabulary_, faults);
    for (const Finding& fault : faults.Take()) {
      if (fault.severity != Severity::kError) continue;
      Report(document.source.Locate(fault.path), fault.message, fault.fix);
    }
    if (!policy.name.empty() && std::ranges::count(policies_, policy.name, &Policy::name) > 0) {
      Report(document.source.Locate({"metadata", "name"}), "another policy is named " + Quote(policy.name),
             "rename one");
    }
    policies_.push_back(std::move(policy));
  }

  const PolicyVocabulary& vocabulary_;
  std::string file_name_;
  std::vector<std::string> faults_;
  std::vector<Policy> policies_;
};

}  // namespace

std::vector<PolicyFile> ReadPolicyFiles(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(path, error)) return {{path, ReadFile(path)}};

  // A mounted ConfigMap swaps all its files at once, through this link. Following it once never mixes two versions.
  const fs::path version = fs::canonical(fs::path(path) / "..data", error);
  std::vector<PolicyFile> files;
  fs::directory_iterator entry(version.empty() ? fs::path(path) : version, error);
  for (; !error && entry != fs::directory_iterator(); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || !Contains({".yaml", ".yml", ".json"}, entry->path().extension().native())) continue;
    files.push_back({fs::path(path) / name, ReadFile(entry->path())});
  }
  if (error) throw Failure(fmt::format("cannot read {}: {}", Printable(path), error.message()));
  if (files.empty()) throw Failure(fmt::format("{} holds no .yaml, .yml or .json file", Printable(path)));
  std::ranges::sort(files, {}, &PolicyFile::name);
  return files;
}

PolicySet ParsePolicies(const std::vector<PolicyFile>& files, const PolicyVocabulary& vocabulary) {
  PolicyParser parser(vocabulary);
  for (const PolicyFile& file : files) parser.Parse(file);
  PolicySet set{.policies = parser.Finish(), .hash = HashOf(files)};
  // A file caught half written is empty, and must not lift every requirement.
  if (set.policies.empty() && !files.empty()) {
    throw Failure(
        fmt::format("{}:1:1: there is no policy here; write one, with `spec: {{}}` if it is to require nothing",
                    Printable(files[0].name)));
  }
  return set;
}

}  // namespace jobgate
