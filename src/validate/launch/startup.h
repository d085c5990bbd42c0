#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "job/workload.h"
#include "validate/launch/launcher.h"

namespace jobgate::launch {

// Returns a container's command and then its args, as the kubelet joins them.
Command ReadCommand(const Field& container);
// Returns where that word of ReadCommand is written.
Field FieldOfWord(const Field& container, size_t item);

bool IsShell(std::string_view program);
// Returns the index of SCRIPT in `sh -c SCRIPT`.
std::optional<size_t> FindShellScript(std::span<const Word> words);

// A variable that says who the peers are, such as RANK, as the container's program finds it.
struct Variable {
  std::string_view value;  // Empty if it is not set, or not known.
  Field field;
  bool in_script = false;  // The script sets it, after the operator has.
};

// How one container starts, as far as the manifest says.
class Startup {
 public:
  // A `script` that is not nowhere runs in place of the container's command, and `main` may then be nowhere.
  Startup(const Role& of_role, const Field& main, const Field& script = {});

  // Returns where a word is written.
  Field FieldOf(size_t item) const;
  Field FieldOf(const Setting& setting) const { return FieldOf(setting.value.item); }

  bool OperatorSets(std::string_view name) const;
  Variable Find(std::string_view name) const;
  // Says whether any of `lower_case_words` is in the command or in `env`, in any case.
  bool Mentions(std::initializer_list<std::string_view> lower_case_words) const;
  // Says whether a variable may come from somewhere that jobgate cannot read.
  bool may_have_more_variables() const { return has_sourced_ || container["envFrom"].size() > 0; }

  const Role* role;
  Field container;
  std::vector<Launcher> launchers;
  bool readable = true;  // False for shell that is not plain.

 private:
  void ReadScript(std::string_view script, size_t item, int depth);
  void ReadWords(std::span<const Word> words, int depth);
  bool TakeAssignment(const Word& word);
  void FillFromVariables(Launcher& launcher);

  Field script_;
  std::vector<Setting> assignments_;
  std::vector<Field> variable_fields_;  // Numbered as items, from kFirstVariable.
  bool has_sourced_ = false;
};

// Returns one for each container, other than init containers, of each role that has pods. They are read once, and live
// as long as `job`.
const std::vector<Startup>& ReadStartups(const Workload& job);
// Reads Wiring::entrypoint, if the job has one. ReadStartups leaves it out, since it runs once however many pods there
// are.
std::optional<Startup> ReadEntrypoint(const Workload& job);

}  // namespace jobgate::launch
