#include "engine/catalog.h"
#include "kinds/batch/batch.h"
#include "kinds/jobset/jobset.h"
#include "kinds/kubeflow/kubeflow.h"
#include "kinds/lws/lws.h"
#include "kinds/ray/ray.h"
#include "kinds/skypilot/skypilot.h"
#include "kinds/tfjob/tfjob.h"
#include "kinds/trainer/trainer.h"
#include "kinds/volcano/volcano.h"
#include "kinds/workloads/workloads.h"
#include "queues/kai/kai.h"
#include "queues/kueue/kueue.h"
#include "queues/volcano/volcano.h"

namespace jobgate {

const Catalog& BuiltInCatalog() {
  static const Catalog kCatalog([] {
    std::vector<const Kind*> kinds = KubeflowKinds();
    kinds.push_back(&TfJobKind());
    kinds.push_back(&VolcanoJobKind());
    kinds.insert(kinds.end(), {&TrainJobKind(), &TrainingRuntimeKind(), &ClusterTrainingRuntimeKind(), &JobSetKind()});
    for (const Kind* kind : RayKinds()) kinds.push_back(kind);
    kinds.insert(kinds.end(), {&BatchJobKind(), &CronJobKind(), &LeaderWorkerSetKind()});
    for (const Kind* kind : WorkloadKinds()) kinds.push_back(kind);
    kinds.push_back(&SkyTaskKind());
    return kinds;
  }());
  return kCatalog;
}

QueueSystemList QueueSystems() {
  static const kueue::System kKueue;
  static const volcano::System kVolcano;
  static const kai::System kKai;
  static const QueueSystem* const kSystems[] = {&kKueue, &kVolcano, &kKai};
  return kSystems;
}

}  // namespace jobgate
