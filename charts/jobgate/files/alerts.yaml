apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: jobgate
  namespace: jobgate-system
spec:
  groups:
    - name: jobgate
      rules:
        - alert: JobgateDown
          expr: absent(up{job="jobgate"} == 1)
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica of jobgate answers, so no training job can be created or changed.
            description: "To let jobs through unchecked: kubectl delete validatingwebhookconfiguration,mutatingwebhookconfiguration jobgate"
        - alert: JobgateCallsFail
          expr: sum(rate(apiserver_admission_webhook_rejection_count{name="validate.jobgate.dev", error_type="calling_webhook_error"}[5m])) > 0
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The API server cannot call jobgate. Check the Service's endpoints and the caBundle.
        - alert: JobgateCertificateExpiresSoon
          expr: min by (certificate) (jobgate_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
          for: 15m
          labels: {severity: critical}
          annotations:
            summary: jobgate's {{ $labels.certificate }} certificate expires within 14 days. Its log says why it was not renewed.
        - alert: JobgateCertificateErrors
          expr: sum(rate(jobgate_certificate_errors_total[5m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: jobgate cannot load, renew or publish its certificate.
        - alert: JobgatePolicyBroken
          expr: max(jobgate_policy_broken) == 1
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: The policy does not load. The last good one is in force, but a replica that restarts will not start.
        - alert: JobgatePoliciesDiffer
          expr: count(count by (hash) (jobgate_policy_info)) > 1
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: jobgate's replicas enforce different policies.
        - alert: JobgateCannotJudge
          expr: sum(rate(jobgate_exceptions_total[10m])) > 0
          labels: {severity: warning}
          annotations:
            summary: jobgate failed on a request. Its log names the job.
        - alert: JobgateShedsLoad
          expr: sum(rate(jobgate_rejected_requests_total{reason="overloaded"}[5m])) > 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: jobgate turns requests away. Look for a client that holds connections open, or add a replica.
        - alert: JobgateSlow
          expr: histogram_quantile(0.99, sum by (le) (rate(jobgate_request_duration_seconds_bucket[5m]))) > 0.25
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: One review in a hundred takes over 250 ms.
        - alert: JobgateControllerErrors
          expr: sum(rate(jobgate_controller_errors_total[10m])) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: jobgate's calls to the API server keep failing. Check its log and its RBAC.
        - alert: JobgateHasNoLeader
          expr: max(jobgate_controller_leader) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: No replica holds the Lease, so no job is marked, given a state or scaled.
        - alert: TrainingJobsStuck
          expr: max by (kind) (jobgate_stuck_jobs) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} jobs of kind {{ $labels.kind }} have no state from their operator. Run jobgate status."
        # Only the leader has these two. As it changes, Prometheus may hold the series of both replicas, hence `max`.
        - alert: TrainingJobsLeaveGpusIdle
          expr: max by (rule, namespace) (jobgate_idle_gpus_by_cause) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} GPUs are idle in jobs that are stuck on {{ $labels.rule }}{{ with $labels.namespace }} in {{ . }}{{ end }}."
            description: jobgate why -A ranks the causes, and says how to mend each.
        - alert: TrainingJobsCannotRun
          expr: max by (rule, namespace) (jobgate_stuck_jobs_by_cause) > 0 unless max by (rule, namespace) (jobgate_idle_gpus_by_cause) > 0
          for: 1h
          labels: {severity: info}
          annotations:
            summary: "{{ $value }} jobs are stuck on {{ $labels.rule }}{{ with $labels.namespace }} in {{ . }}{{ end }}, and hold no GPUs."
            description: jobgate why -A ranks the causes, and says how to mend each.
