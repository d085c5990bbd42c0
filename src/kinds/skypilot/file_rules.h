#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "document/yaml/reader.h"
#include "job/findings.h"

namespace jobgate::skypilot {

// These check what only a file shows: how its values were written, and how its documents go together.

void CheckSpelling(const SourceDocument& document, Findings& out);

// The header of a pipeline or a job group, and the names of the tasks that follow it.
class Pipeline {
 public:
  // Borrows all of them. `header` is null if there is none.
  Pipeline(const Cell* header, std::vector<const Cell*> tasks);

  bool is_group() const { return is_group_; }
  void CheckHeader(Findings& out) const;
  // Checks what a job group asks of its task at `index`.
  void CheckMember(size_t index, Findings& out) const;

 private:
  void CheckGroupHeader(const Field& header, Findings& out) const;
  void CheckJobName(const Field& at, std::string_view name, Findings& out) const;

  const Cell* header_;
  std::vector<const Cell*> tasks_;
  bool is_group_ = false;
  std::map<std::string_view, size_t> first_with_name_;
};

}  // namespace jobgate::skypilot
