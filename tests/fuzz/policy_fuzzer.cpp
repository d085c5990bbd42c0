// A policy file is refused with its name, or can judge a job.

#include "base/failure.h"
#include "document/yaml/reader.h"
#include "fuzzing.h"

namespace {

constexpr std::string_view kJob = R"(
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: resnet, labels: {team: vision}}
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: 3
      template:
        spec:
          containers:
            - {name: pytorch, image: "registry.example.com/resnet:2", resources: {limits: {nvidia.com/gpu: 1}}}
)";

}  // namespace

// A policy is either refused with a Failure, or can judge a job. Any other exception is a crash.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace jobgate;
  PolicySet policies;
  try {
    policies = ParsePolicies({{"policy.yaml", std::string(fuzz::AsText(data, size))}}, BuiltInCatalog().vocabulary());
  } catch (const Failure& failure) {
    fuzz::Require(std::string_view(failure.what()).find("policy.yaml") != std::string_view::npos,
                  "a fault names its file");
    return 0;
  }
  static const Json job = ReadOneDocument(kJob, "job");
  Review({.kind = BuiltInCatalog().Find("kubeflow.org/v1", "PyTorchJob"), .object = MakeDocument(job).get()},
         {.policies = &policies}, EmptyContext());
  return 0;
}
