# Prometheus alert rules for `guard`, `reconcile --watch` and `doctor -o prometheus`.
# docs/monitoring.md explains them. They assume one scrape job for each control plane and program.
groups:
  - name: musterctl
    rules:
      - alert: MusterctlCriticalFinding
        expr: max by (job, id, member_cluster) (musterctl_doctor_findings{severity="critical"}) > 0
        labels: {severity: critical}
        annotations:
          summary: "doctor reports {{ $labels.id }}. Run musterctl doctor for the remedy."
      - alert: MusterctlWarningFinding
        expr: max by (job, id, member_cluster) (musterctl_doctor_findings{severity="warning"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "doctor reports {{ $labels.id }}. Run musterctl doctor for the remedy."
      # The finding credentials-expiring warns earlier, but not about the process's own kubeconfig.
      - alert: MusterctlCredentialExpiresSoon
        expr: >-
          min by (job, member_cluster, object, type)
          (musterctl_credential_expiry_timestamp_seconds{type!="bootstrap-token"})
          - time() < 3 * 24 * 3600
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.type }} in {{ $labels.object }} has less than 3 days left."
      # Held data waits for a person's decision, and may do so for good.
      - alert: MusterctlEvictionHeld
        expr: max by (job, member_cluster) (musterctl_held_evictions{reason!="VolumeKept"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Evictions have been held for 30 minutes. Run musterctl doctor for the reasons."
      - alert: MusterctlDoctorFailing
        expr: max by (job) (musterctl_doctor_success) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "doctor's checks fail, so there are no findings to alert on."
      - alert: MusterctlDoctorStale
        expr: time() - max by (job) (musterctl_doctor_last_run_timestamp_seconds) > 2 * 3600
        labels: {severity: warning}
        annotations:
          summary: "doctor's checks have not run for 2 hours."
      - alert: MusterctlNoLeader
        expr: max by (job) (musterctl_leader) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of musterctl leads."
      - alert: MusterctlDown
        expr: >-
          max by (job) (max_over_time(musterctl_leader[1d])) unless max by (job) (musterctl_leader)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of musterctl can be scraped."
      - alert: MusterctlInternalErrors
        expr: sum by (job) (increase(musterctl_internal_errors_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "musterctl has had an internal error. Its log names the object."
