#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/policy.h"

// Policies that are stored in a cluster, as Policy and NamespacePolicy objects, and the JobKinds beside them.
namespace jobgate {

inline constexpr std::string_view kPolicyGroup = "jobgate.dev";
inline constexpr std::string_view kPolicyVersion = "v1alpha1";

struct PolicyKind {
  std::string_view kind;
  std::string_view plural;
  bool namespaced = false;
};

inline constexpr PolicyKind kPolicyObjects = {"Policy", "policies"};
inline constexpr PolicyKind kNamespacePolicyObjects = {"NamespacePolicy", "namespacepolicies", true};
inline constexpr PolicyKind kJobKindObjects = {"JobKind", "jobkinds"};
inline constexpr PolicyKind kPolicyKinds[] = {kPolicyObjects, kNamespacePolicyObjects, kJobKindObjects};

struct ReadPolicyObjectResult {
  Policy policy;  // Must not be used if there are faults, or if the object is a JobKind.
  std::vector<Finding> faults;
  size_t work = 0;  // What reading a NamespacePolicy took from its Budget.
};

ReadPolicyObjectResult ReadPolicyObject(const Json& object, const PolicyVocabulary& vocabulary);

// What PolicyObjects needs of an object. Of a NamespacePolicy that is never more than a valid one holds.
Document TrimPolicyObject(const Cell& object);
// Stands in for a trimmed NamespacePolicy that is past its namespace's count: it has enough to keep its status true.
Json OutlineOfPolicyObject(const Json& trimmed);

// What is in force of a cluster's policy objects. A broken one keeps its last good version, and holds up no other. It
// does no I/O. For one thread.
class PolicyObjects {
 public:
  struct StatusWrite {
    PolicyKind kind;
    std::string namespace_name;
    std::string name;
    Json patch;  // A merge patch.
  };

  // `objects` are all the JobKinds that there are now, by name. Returns those that are in force, and adds them to
  // `vocabulary`.
  std::vector<KindDeclaration> UpdateKinds(const std::vector<std::shared_ptr<const StoredObject>>& objects,
                                           PolicyVocabulary& vocabulary);
  // `objects` are all the policies that there are now, of both kinds, by namespace and name. Only those that changed
  // are compiled, unless the vocabulary did.
  void Update(const std::vector<std::shared_ptr<const StoredObject>>& objects, const PolicyVocabulary& vocabulary);

  std::vector<std::shared_ptr<const Policy>> InForce() const;
  // How many are not in force as they are written.
  int64_t CountNotReady() const;
  // For each object whose stored status is out of date.
  std::vector<StatusWrite> StatusWrites(Time now) const;

 private:
  struct State {
    std::shared_ptr<const StoredObject> stored;
    std::string uid;
    int64_t generation = 0;
    std::string spec;  // As JSON.
    Json status;

    bool outline = false;
    bool oversize = false;  // `spec` was too large to keep.

    size_t work = 0;        // Of compiling it.
    bool compiled = false;  // `spec` has been read.
    bool no_room = false;
    std::string faults;
    std::shared_ptr<const Policy> policy;  // Of `good_spec`.
    bool declares_kind = false;            // It is a JobKind, and its `good_spec` is in force.
    std::string good_spec;
  };

  static void Refresh(State& state, const std::shared_ptr<const StoredObject>& stored);
  static std::shared_ptr<const Policy> CompileSpec(State& state, const std::string& spec,
                                                   const PolicyVocabulary& vocabulary, std::string& faults);
  static void Compile(State& state, const PolicyVocabulary& vocabulary);
  static Json ReadyCondition(const State& state);
  static void AddStatusWrite(const PolicyKind& kind, const State& state, Time now, std::vector<StatusWrite>& writes);

  std::vector<std::string> kinds_;  // Of the vocabulary that they were compiled with.
  std::map<std::pair<std::string, std::string>, State> states_;
  std::map<std::string, State> kind_states_;
};

}  // namespace jobgate
