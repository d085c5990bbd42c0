# Written by `make manifests`, from health.lua.
data:
  resource.customizations.health.batch.volcano.sh_Job: &health |
    -- Argo CD's health of a training job. A job that jobgate marked failed is Degraded, with jobgate's reasons.
    local spec, status = obj.spec or {}, obj.status or {}
    local annotations = obj.metadata.annotations or {}

    local function condition(...)
      for _, wanted in ipairs({...}) do
        for _, found in ipairs(status.conditions or {}) do
          if found.type == wanted and found.status == "True" then return found end
        end
      end
    end

    local function health(state, source)
      return {status = state, message = source and (source.message or source.reason) or ""}
    end

    -- Volcano keeps a table in `state`, and the 2017 TfJob a word.
    local state = type(status.state) == "table" and status.state or {phase = status.state, message = status.reason}
    local phases = {
      Failed = "Degraded", Terminating = "Degraded", Terminated = "Degraded", Aborting = "Suspended", Aborted = "Suspended",
      Running = "Healthy", Succeeded = "Healthy", Completing = "Healthy", Completed = "Healthy",
    }
    local suspended = spec.suspend or (spec.runPolicy or {}).suspend

    if condition("Failed") then return health("Degraded", condition("Failed")) end
    if phases[state.phase] == "Degraded" then return health("Degraded", state) end
    -- The annotation comes a moment before the status. Anyone can write one, so it counts only on a job that is held.
    if annotations["jobgate.dev/failed"] and suspended then
      return {status = "Degraded", message = "jobgate marked this job failed: " .. annotations["jobgate.dev/failed"]}
    end
    if condition("Succeeded", "Complete", "Completed") then return health("Healthy") end
    if suspended then return health("Suspended", condition("Suspended")) end
    if phases[state.phase] then return health(phases[state.phase], state) end
    if condition("Running", "Available") then return health("Healthy") end
    for _, group in ipairs(status.replicatedJobsStatus or status.jobsStatus or {}) do
      if (group.ready or 0) > 0 then return health("Healthy") end
    end
    return health("Progressing", state)
  resource.customizations.health.jobset.x-k8s.io_JobSet: *health
  resource.customizations.health.kubeflow.org_JAXJob: *health
  resource.customizations.health.kubeflow.org_MPIJob: *health
  resource.customizations.health.kubeflow.org_PaddleJob: *health
  resource.customizations.health.kubeflow.org_PyTorchJob: *health
  resource.customizations.health.kubeflow.org_TFJob: *health
  resource.customizations.health.kubeflow.org_XGBoostJob: *health
  resource.customizations.health.tensorflow.org_TfJob: *health
  resource.customizations.health.trainer.kubeflow.org_TrainJob: *health
