// Updates of every kind, on every route, with a tenant's own jobgate.dev/ annotations, scale and status. No rule
// throws, each patch applies, and the controller can settle the stored job.

#include <fmt/core.h>
#include <fuzzer/FuzzedDataProvider.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "base/encoding.h"
#include "base/file.h"
#include "diagnose/job_state.h"
#include "document/yaml/reader.h"
#include "engine/controller_writes.h"
#include "engine/mark.h"
#include "fuzzing.h"
#include "job/kind/scale_mirror.h"

// The input is not a request but a list of choices: an example of some kind, what a tenant wrote into the stored and
// the new version of it, and a route. So every run reaches the code that reads marks, defaults, scales and statuses.
namespace jobgate::fuzz {
namespace {

struct Example {
  const Kind* kind;
  Json object;
};

const std::vector<Example>& Examples() {
  static const std::vector<Example> kExamples = [] {
    const Catalog& catalog = *PolicedSettings().catalog;
    std::set<std::filesystem::path> files = {JOBGATE_EXAMPLES
                                             "/policies/declared-kinds/tests/ascendjob-too-large.yaml"};
    for (const auto& entry : std::filesystem::directory_iterator(JOBGATE_EXAMPLES "/valid")) files.insert(entry.path());
    std::vector<Example> examples;
    for (const std::filesystem::path& file : files) {
      const std::string text = ReadFile(file);
      for (const SourceDocument& document : ReadDocuments(text)) {
        Json object = document.value->ToJson();
        const Kind* kind = catalog.Find(object.value("apiVersion", ""), object.value("kind", ""));
        if (kind != nullptr) examples.push_back({kind, std::move(object)});
      }
    }
    const Json deployment = std::ranges::find(examples, catalog.Find("apps/v1", "Deployment"), &Example::kind)->object;
    for (const Kind* kind : catalog.kinds()) {
      // The other kinds that only run pods have a Deployment's shape, or that of its template.
      if (!kind->info().is_training && std::ranges::count(examples, kind, &Example::kind) == 0) {
        Json object = deployment;
        object.update({{"apiVersion", kind->info().api_version()}, {"kind", kind->info().kind}});
        if (kind->info().kind == "Pod") object["spec"] = deployment["spec"]["template"]["spec"];
        examples.push_back({kind, std::move(object)});
      }
      Require(!kind->info().is_kubernetes_object || std::ranges::count(examples, kind, &Example::kind) > 0,
              "every kind has an example");
    }
    return examples;
  }();
  return kExamples;
}

class Tenant {
 public:
  explicit Tenant(FuzzedDataProvider& choices) : choices_(choices) {}

  size_t Below(size_t count) { return choices_.ConsumeIntegralInRange<size_t>(0, count - 1); }

  void Edit(const Kind& kind, Json& object) {
    for (size_t edits = Below(6); edits > 0; --edits) EditOnce(kind, object);
  }

  // Mostly a plain tenant. Controllers, and a user with an exception, are judged by other paths.
  std::string AnyUser() {
    static const std::vector<std::string_view> kControllers = ControllerUsers(PolicedSettings());
    const size_t choice = Below(6);
    return std::string(choice < 4 ? "tenant" : choice == 4 ? "lead" : kControllers[Below(kControllers.size())]);
  }

  // Its keys and words are those that jobgate's annotations, spec.scale and the operators' statuses have.
  Json AnyValue(int depth = 3) {
    static const Json kScalars = Json::parse(R"([null, true, false, 0, 1, -1, 3, 1.5, 2147483648, 9223372036854775807,
        -9223372036854775808, 1e308, "", "a", "worker", "Worker", "True", "False", "Failed", "Succeeded", "Running",
        "Created", "Suspended", "Complete", "Completed", "Aborted", "InvalidJob", "2026-01-01T00:00:00Z"])");
    static const Json kKeys = Json::parse(R"(["v", "reasons", "withheldQueue", "wasHeld", "added", "spec", "metadata",
        "labels", "annotations", "queue", "name", "replicas", "applied", "selector", "scale", "conditions", "type",
        "status", "reason", "message", "state", "phase", "startTime", "lastTransitionTime", "replicaStatuses",
        "jobsStatus", "replicatedJobsStatus", "taskStatusCount", "Worker", "worker", "tasks", "template", "containers",
        "env", "minAvailable", "uid", "kind", "controller"])");
    const size_t shape = Below(depth == 0 ? 2 : 5);
    if (shape == 0) return kScalars[Below(kScalars.size())];
    if (shape == 1) return choices_.ConsumeRandomLengthString(24);
    Json value = shape == 2 ? Json::array() : Json::object();
    for (size_t count = Below(4); count > 0; --count) {
      if (shape == 2) value.push_back(AnyValue(depth - 1));
      if (shape != 2) value[kKeys[Below(kKeys.size())].get<std::string>()] = AnyValue(depth - 1);
    }
    return value;
  }

 private:
  static void Collect(Json& value, std::vector<Json*>& values) {
    values.push_back(&value);
    if (!value.is_structured()) return;
    for (Json& child : value) Collect(child, values);
  }

  void ChangeWithin(Json& value) {
    std::vector<Json*> values;
    Collect(value, values);
    Json& target = *values[Below(values.size())];
    target = AnyValue();
  }

  // Starts from what jobgate wrote there, if it wrote anything.
  void ForgeAnnotation(Edits& edits) {
    std::set<std::string> keys = {"jobgate.dev/failed",     "jobgate.dev/defaults",      "jobgate.dev/exceptions",
                                  "jobgate.dev/scale-task", "jobgate.dev/min-available", "jobgate.dev/deadline-seconds",
                                  "jobgate.dev/run-time",   "jobgate.dev/summary"};
    const Path annotations = {"metadata", "annotations"};
    if (const Cell* present = edits.Find(annotations); present != nullptr && present->is_object()) {
      for (const Cell& entry : present->children()) keys.emplace(entry.key());
    }
    const Path path = annotations / *std::next(keys.begin(), static_cast<ptrdiff_t>(Below(keys.size())));
    const Cell* text = edits.Find(path);
    Json value = text != nullptr && text->is_string() ? Json::parse(text->text(), nullptr, false) : Json();
    if (value.is_discarded()) value = nullptr;
    ChangeWithin(value);
    edits.Set(path, value.is_string() ? value : Json(DumpJson(value)));
  }

  void EditOnce(const Kind& kind, Json& object) {
    const EmptyContext context;
    const Tree tree(object);
    const Workload job = kind.Read(tree.root(), "default", context);
    Edits edits(tree.root().cell());
    const size_t choice = Below(9);
    if (choice <= 1) ForgeAnnotation(edits);
    if (choice == 2) edits.Set({"status"}, AnyValue(4));
    if (choice == 3) edits.Set({"spec", "scale"}, {{"replicas", AnyValue(0)}, {"applied", AnyValue(0)}});
    if (choice == 4 && kind.holding() != nullptr) ApplyMark(kind, job, {.reasons = {"a reason"}}, edits);
    if (choice == 5 && kind.status_writing() != nullptr) kind.status_writing()->WriteFailed(job, {"a reason"}, edits);
    if (choice == 6 && kind.holding() != nullptr) kind.holding()->Hold(job, "a reason", edits);
    Json edited = edits.result()->ToJson();
    if (choice >= 7) ChangeWithin(edited[choices_.PickValueInArray({"spec", "spec", "status", "metadata"})]);
    // As it would come over the wire.
    object = ParseJson(DumpJson(edited));
  }

  FuzzedDataProvider& choices_;
};

// Knows the stored job, and the examples that are no jobs, under whatever name is asked for.
class StoredObjects : public EmptyContext {
 public:
  StoredObjects(const Kind& kind, const Json& stored) {
    for (const Example& example : Examples()) {
      if (!example.kind->info().is_job) objects_[example.kind->info().resource()] = MakeDocument(example.object);
    }
    objects_[kind.info().resource()] = MakeDocument(stored);
  }

  Lookup Find(const ObjectKey& key) const override {
    const auto found = objects_.find(std::string(key.resource));
    return found == objects_.end() ? Lookup{.absent = true} : Lookup{.object = found->second};
  }
  bool has_cluster() const override { return true; }

 private:
  std::map<std::string, Document> objects_;
};

// Sends `request` to both webhooks as the API server would, and returns the object as the mutator left it.
Json Admit(Json request, const Context& context) {
  for (const Webhook webhook : {Webhook::kMutate, Webhook::kValidate}) {
    const Json review = {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"request", request}};
    const Answer answer = AnswerReview(webhook, DumpJson(review), PolicedSettings(), context);
    Require(answer.outcome != "error", "judging throws nothing");
    if (answer.status != 200) break;
    const Json response = ParseJson(answer.body).at("response");
    Require(webhook == Webhook::kValidate || response.at("allowed") == true || IsTooLarge(answer),
            "the mutator refuses only what is too large");
    if (!response.contains("patch")) continue;
    // A patch that does not apply throws here.
    request["object"] =
        request["object"].patch(ParseJson(DecodeBase64(response["patch"].get<std::string>()).value_or("")));
  }
  return request["object"];
}

// What the controller and `jobgate status` do with a stored job.
void Reconcile(const Kind& kind, const Json& stored, const std::string& namespace_name, const Context& context) {
  const Tree tree(stored);
  const Workload job = kind.Read(tree.root(), namespace_name, context);
  Require(kind.lifecycle() == nullptr || !StateOf(kind, job).reason.empty(), "every job has a state and a reason");
  JudgeStored(kind, job, PolicedSettings());
  Edits edits(tree.root().cell());
  SettleStatus(kind, job, {.extra_conditions = true}, edits);
  if (const ScaleMirror* mirror = kind.scale_mirror()) {
    if (const auto replicas = mirror->RequestedReplicas(job)) kind.Scale(job, *replicas, edits);
    mirror->Mirror(job, edits);
    mirror->WriteStatus(job, edits);
  }
}

void Play(FuzzedDataProvider& choices) {
  Tenant tenant(choices);
  const auto& [kind, example] = Examples()[tenant.Below(Examples().size())];
  const KindInfo& info = kind->info();
  const std::string namespace_name = choices.ConsumeBool() ? "default" : "mark-failed";
  Json request = {{"uid", "u"},
                  {"namespace", namespace_name},
                  {"operation", "CREATE"},
                  {"userInfo", {{"username", tenant.AnyUser()}}},
                  {"kind", {{"group", info.group}, {"version", info.version}, {"kind", info.kind}}},
                  {"resource", {{"group", info.group}, {"version", info.version}, {"resource", info.plural}}},
                  {"object", example}};
  if (choices.ConsumeBool()) tenant.Edit(*kind, request["object"]);
  // It may have been stored while jobgate was away, so what is refused is kept too.
  Json stored = Admit(request, StoredObjects(*kind, example));
  tenant.Edit(*kind, stored);
  const StoredObjects context(*kind, stored);
  Reconcile(*kind, stored, namespace_name, context);

  request["operation"] = "UPDATE";
  request["userInfo"]["username"] = tenant.AnyUser();
  request["oldObject"] = stored;
  request["object"] = choices.ConsumeBool() ? stored : example;
  tenant.Edit(*kind, request["object"]);
  request["subResource"] = choices.PickValueInArray({"", "", "status", "scale"});
  if (request["subResource"] == "scale") {
    for (const char* side : {"object", "oldObject"}) {
      request[side] = {{"metadata", stored["metadata"]}, {"spec", {{"replicas", tenant.AnyValue(0)}}}};
    }
  }
  Admit(request, context);
}

}  // namespace
}  // namespace jobgate::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  FuzzedDataProvider choices(data, size);
  jobgate::fuzz::Play(choices);
  return 0;
}
