#include "engine/catalog.h"
#include "kinds/jobset/jobset.h"
#include "kinds/kubeflow/kubeflow.h"
#include "kinds/skypilot/skypilot.h"
#include "kinds/tfjob/tfjob.h"
#include "kinds/trainer/trainer.h"
#include "kinds/volcano/volcano.h"

namespace jobgate {

const Catalog& BuiltInCatalog() {
  static const Catalog kCatalog([] {
    std::vector<const Kind*> kinds = KubeflowKinds();
    kinds.push_back(&TfJobKind());
    kinds.push_back(&VolcanoJobKind());
    kinds.insert(kinds.end(), {&TrainJobKind(), &TrainingRuntimeKind(), &ClusterTrainingRuntimeKind(), &JobSetKind()});
    kinds.push_back(&SkyTaskKind());
    return kinds;
  }());
  return kCatalog;
}

}  // namespace jobgate
