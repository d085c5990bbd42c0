#include "queues/kueue/pod_sets.h"

#include <algorithm>

#include "base/failure.h"
#include "base/numbers.h"
#include "base/text.h"
#include "kube/names.h"
#include "kube/owner.h"

namespace jobgate::kueue {
namespace {

// Go's strconv.ParseBool takes these.
bool IsGoFalse(std::string_view text) { return Contains({"0", "f", "F", "false", "FALSE", "False"}, text); }
bool IsGoTrue(std::string_view text) { return Contains({"1", "t", "T", "true", "TRUE", "True"}, text); }

void CheckLevel(const Field& field, std::string_view level, TopologyRequest& request) {
  if (!field || IsValidName(level, NameFormat::kQualifiedName)) return;
  request.faults.push_back({field, fmt::format("the topology level {} is no label's key", Quote(level)),
                            "name a nodeLabel of the Topology, such as kubernetes.io/hostname"});
}

void ReadOneSlice(const Field& level, const Field& size, TopologyRequest& request) {
  CheckLevel(level, level.text(), request);
  const std::optional<int32_t> pods = ReadGoInteger(size.text());
  if (!level || !size) {
    request.faults.push_back({level ? level : size, "Kueue takes a slice's level and its size only together",
                              fmt::format("add the annotation {}", level ? kSliceSize : kSliceTopology)});
  } else if (pods.value_or(0) < 1) {
    request.faults.push_back({size, fmt::format("the slice size {} is not a whole number of 1 or more", Show(size)),
                              "give a count of pods"});
  } else {
    request.slices.push_back({std::string(level.text()), pods.value_or(1), size});
  }
}

// Go reads a field's name in any case.
Field MemberInAnyCase(const Field& object, std::string_view name) {
  for (const auto [key, value] : object.members()) {
    if (Lower(key) == name) return value;
  }
  return {};
}

void ReadSliceLayers(const Field& field, TopologyRequest& request) {
  constexpr size_t kMostLayers = 3;
  const auto refuse = [&](std::string message) {
    request.faults.push_back({field, std::move(message),
                              R"(write the widest first, as in [{"topology": "example.com/rack", "size": 8}, )"
                              R"({"topology": "kubernetes.io/hostname", "size": 2}])"});
  };
  Document parsed;
  try {
    constexpr size_t kMostValues = 100;
    parsed = ParseDocument(field.text(), kMostValues);
  } catch (const Failure&) {
    return refuse("the slices' constraints are not a short list in JSON");
  }
  const Tree tree(parsed);
  if (!tree.root().is_array() || tree.root().size() == 0 || tree.root().size() > kMostLayers)
    return refuse(fmt::format("the slices' constraints must be a list of 1 to {} layers", kMostLayers));
  for (const Field layer : tree.root().items()) {
    const std::string level(MemberInAnyCase(layer, "topology").text());
    const int64_t size = MemberInAnyCase(layer, "size").integer().value_or(0);
    CheckLevel(field, level, request);
    if (size < 1) return refuse(fmt::format("the layer {} has no size of 1 or more", Quote(level)));
    if (std::ranges::count(request.slices, level, &TopologyRequest::Slice::level) > 0)
      return refuse(fmt::format("the level {} has two layers", Quote(level)));
    if (!request.slices.empty() && request.slices.back().size % size != 0) {
      return refuse(fmt::format("slices of {} do not divide those of {} above them", size, request.slices.back().size));
    }
    request.slices.push_back({level, size, field});
  }
}

void CheckGroupName(bool has_slices, TopologyRequest& request) {
  const Field& group = request.group;
  if (ParseWholly<uint64_t>(group.text())) {
    request.faults.push_back({group, fmt::format("the group's name {} is a number", Show(group)), "use a word"});
  } else if (has_slices) {
    request.faults.push_back({group, "Kueue takes no pod set that has both a group and slices", "remove one of them"});
  } else if (!request.required && !request.preferred) {
    request.faults.push_back({group, "a pod set in a group must require or prefer a topology level",
                              fmt::format("add the annotation {}", kRequiredTopology)});
  }
}

}  // namespace

std::optional<int32_t> ReadGoInteger(std::string_view text) {
  return ParseWholly<int32_t>(text.size() > 1 && text[0] == '+' && IsDigit(text[1]) ? text.substr(1) : text);
}

bool IsLeaderWorkerSet(const Workload& job) {
  return GroupOf(job.root["apiVersion"].text()) == "leaderworkerset.x-k8s.io";
}

Field BatchJobOf(const Workload& job) {
  if (job.root["apiVersion"].text() != "batch/v1") return {};
  return job.root["kind"].text() == "CronJob" ? job.root["spec"]["jobTemplate"] : job.root;
}

bool CanQueue(const Workload& job) {
  return !job.suspend.nowhere() || IsLeaderWorkerSet(job) || !BatchJobOf(job).nowhere();
}

Field PrebuiltWorkloadOf(const Workload& job) {
  for (const char* map : {"labels", "annotations"}) {
    if (const Field name = job.root["metadata"][map][kPrebuiltKey]; !name.text().empty()) return name;
  }
  return {};
}

int64_t PodSetCount(const Workload& job, const Role& role) {
  return role.replicas / (IsLeaderWorkerSet(job) ? std::max<int64_t>(role.wiring.groups, 1) : 1);
}

int64_t LeastPodSetCount(const Workload& job, const Role& role) {
  const int64_t all = PodSetCount(job, role);
  const Field least = BatchJobOf(job)["metadata"]["annotations"][kMinParallelismAnnotation];
  return least ? std::min(all, std::max<int64_t>(ReadGoInteger(least.text()).value_or(1), 1)) : all;
}

TopologyRequest::TopologyRequest(const Workload& job, const Role& role) {
  const Field annotations = role.pod["metadata"]["annotations"];
  if (!annotations) return;
  required = annotations[kRequiredTopology];
  preferred = annotations[kPreferredTopology];
  unconstrained = annotations[kUnconstrainedTopology];
  group = annotations[kPodSetGroup];
  if ((required && preferred) || (unconstrained && (required || preferred))) {
    faults.push_back({unconstrained ? unconstrained : preferred,
                      "a pod template takes only one of a required, a preferred and an unconstrained topology",
                      "remove this annotation"});
  }
  CheckLevel(required, required.text(), *this);
  CheckLevel(preferred, preferred.text(), *this);
  if (unconstrained && !IsGoTrue(unconstrained.text()) && !IsGoFalse(unconstrained.text()))
    faults.push_back({unconstrained, fmt::format("{} is not a boolean", Show(unconstrained)), R"(write "true")"});

  const Field layers = annotations[kSliceLayers];
  const bool has_one_slice = annotations[kSliceTopology] || annotations[kSliceSize];
  if (layers && has_one_slice) {
    faults.push_back({layers, "Kueue takes slices either in layers or by one level and size, and here are both",
                      fmt::format("remove {} and {}", kSliceTopology, kSliceSize)});
  } else if (layers) {
    ReadSliceLayers(layers, *this);
  } else if (has_one_slice) {
    ReadOneSlice(annotations[kSliceTopology], annotations[kSliceSize], *this);
  }
  if (const int64_t count = PodSetCount(job, role); !slices.empty() && slices.front().size > count) {
    faults.push_back({slices.front().field,
                      fmt::format("a slice has {}, and {} has only {}", Count(slices.front().size, "pod"),
                                  Shorten(role.name, 63), count),
                      "make the slices smaller"});
  }
  if (group) CheckGroupName(layers || has_one_slice, *this);
  is_turned_off = IsGoFalse(unconstrained.text()) && slices.empty();
}

Field TopologyRequest::field() const {
  if (required || preferred) return required ? required : preferred;
  return slices.empty() ? unconstrained : slices.front().field;
}

}  // namespace jobgate::kueue
