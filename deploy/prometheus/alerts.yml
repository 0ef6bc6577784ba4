# Alerts for Klamm. docs/production.md says what to do about each.
# They take one job for one cluster, so give each cluster a job label of its own.
groups:
  - name: klamm
    rules:
      - alert: KlammNodeDown
        expr: |-
          up == 0 and on (job, instance) last_over_time(klamm_active_controller[1d])
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammnodedown

      - alert: KlammBrokerFenced
        expr: |-
          max by (job) (klamm_fenced_brokers) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A broker of {{ $labels.job }} is out of service."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammbrokerfenced

      - alert: KlammNoActiveController
        expr: |-
          sum by (job) (klamm_active_controller) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has no active controller."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammnoactivecontroller

      - alert: KlammPartitionsUnavailable
        expr: |-
          max by (job) (klamm_leaderless_partitions) > 0 or sum by (job) (klamm_under_min_isr_partitions) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Partitions of {{ $labels.job }} have no leader, or refuse acks=all writes."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammpartitionsunavailable

      - alert: KlammUnderReplicated
        expr: |-
          sum by (job) (klamm_under_replicated_partitions) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Partitions of {{ $labels.job }} have had a replica out of sync for 15 minutes."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammunderreplicated

      - alert: KlammUncleanElection
        expr: |-
          sum by (job) (increase(klamm_unclean_elections_total[30m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }} has elected a leader that may lack committed records."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammuncleanelection

      - alert: KlammDiskUnusable
        expr: |-
          max by (job, node, dir) (klamm_disk_hung == 1 or klamm_disk_full == 1 or klamm_log_dir_online == 0)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dir }} on node {{ $labels.node }} hangs, is full or has failed."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskunusable

      - alert: KlammDiskFilling
        expr: |-
          klamm_disk_usable_bytes / klamm_disk_size_bytes < 0.1
          or (klamm_disk_usable_bytes / klamm_disk_size_bytes < 0.4 and predict_linear(klamm_disk_usable_bytes[1h], 6 * 3600) < 0)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dir }} on node {{ $labels.node }} is nearly full, or will be within six hours."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskfilling

      - alert: KlammRequestsFailing
        expr: |-
          sum by (job, api, code) (rate(klamm_request_errors_total{code=~"UNKNOWN_SERVER_ERROR|KAFKA_STORAGE_ERROR|NOT_ENOUGH_REPLICAS|NOT_ENOUGH_REPLICAS_AFTER_APPEND|REQUEST_TIMED_OUT"}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.api }} requests to {{ $labels.job }} keep failing with {{ $labels.code }}."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammrequestsfailing

      - alert: KlammSlowRequests
        expr: |-
          histogram_quantile(0.99, sum by (job, node, api, le) (rate(klamm_request_duration_seconds_bucket{api=~"Produce|Fetch"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One in a hundred {{ $labels.api }} requests to node {{ $labels.node }} takes over a second."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammslowrequests

      - alert: KlammRequestMemoryExhausted
        expr: |-
          avg_over_time(clamp_max(klamm_request_memory_waiting_connections, 1)[10m:1m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.instance }} wait for memory most of the time."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammrequestmemoryexhausted

      - alert: KlammTransactionOpenTooLong
        expr: |-
          klamm_oldest_open_transaction_age_seconds > 600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A transaction has held back read_committed consumers on node {{ $labels.node }} for 20 minutes."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammtransactionopentoolong

      - alert: KlammMirrorBehind
        expr: |-
          max by (job, mirror) (klamm_mirror_lag_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Mirror {{ $labels.mirror }} in {{ $labels.job }} is over 5 minutes behind its source."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammmirrorbehind

      - alert: KlammCertificateExpiring
        expr: |-
          klamm_certificate_expiry_timestamp_seconds{store="key"} - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of listener {{ $labels.listener }} on node {{ $labels.node }} has under 14 days left."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammcertificateexpiring

      - alert: KlammDoctorFinding
        expr: |-
          max by (job, kind) (klamm_doctor_findings{severity="critical", kind!~"no-controller|disk-hung|disk-filling|under-replicated"} or klamm_doctor_findings{kind="damaged-replica"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The doctor reports {{ $labels.kind }} in {{ $labels.job }}."
          runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdoctorfinding
