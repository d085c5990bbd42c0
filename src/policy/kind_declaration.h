#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "document/path.h"
#include "job/findings.h"

namespace jobgate {

// Where a declared kind keeps one role, or a map or list of them. Paths hold keys only; an empty one was not declared.
struct RoleDeclaration {
  std::string name;
  Path each;  // With it, the other paths start at each of its members. Without it they start at the object.
  Path pod_template;
  Path replicas;
  Path max_replicas;
  int64_t default_replicas = 1;
  std::vector<std::string> added_volumes;  // The operator's, which a pod may mount without declaring them.
};

// A JobKind document: a kind of job that has no code of its own.
struct KindDeclaration {
  std::string name;
  std::string group;
  std::vector<std::string> versions;
  std::string kind;
  std::string resource;
  std::vector<RoleDeclaration> roles;

  Path suspend;
  Path queue;  // It names a queue of Volcano's. kJobQueueLabel is read anyway.
  Path priority_class;
  Path deadline;
  Path ttl;
  Path scale;  // What /scale writes.
  std::string pod_label;
  bool only_with_accelerators = false;
  uint64_t text_hash = 0;  // Of an object in a cluster.

  std::string full_name() const { return kind + "." + group; }
};

struct PolicyVocabulary;

// Reports each fault of the document, and a kind that `known` has or a resource that `earlier` has. The result may be
// used only if there is none.
KindDeclaration ReadKindDeclaration(const Field& root, const PolicyVocabulary& known,
                                    std::span<const KindDeclaration> earlier, Findings& faults);

}  // namespace jobgate
