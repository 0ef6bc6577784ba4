# Run with `promtool test rules alerts_test.yml`. Each alert is quiet at one time and fires at a later one,
# beside series that must not set it off.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="a",instance="one"}', values: 1x4 0x60}
      - {series: 'klamm_active_controller{job="a",instance="one",node="1"}', values: 0x4 stale}
      - {series: 'up{job="not-klamm",instance="other"}', values: 0x65}
    alert_rule_test:
      - {alertname: KlammNodeDown, eval_time: 5m}
      - alertname: KlammNodeDown
        eval_time: 60m
        exp_alerts:
          - exp_labels: {job: a, instance: one, severity: critical}
            exp_annotations:
              summary: one does not answer scrapes.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammnodedown

  - interval: 1m
    input_series:
      - {series: 'klamm_fenced_brokers{job="a",instance="one",node="1"}', values: 1x3 0x1 1x10}
    alert_rule_test:
      - {alertname: KlammBrokerFenced, eval_time: 8m}
      - alertname: KlammBrokerFenced
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: A broker of a is out of service.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammbrokerfenced

  - interval: 1m
    input_series:
      - {series: 'klamm_active_controller{job="a",instance="one",node="1"}', values: 1x2 0x10}
      - {series: 'klamm_active_controller{job="a",instance="two",node="2"}', values: 0x3 1x2 0x10}
      - {series: 'klamm_active_controller{job="b",instance="three",node="1"}', values: 1x20}
    alert_rule_test:
      - {alertname: KlammNoActiveController, eval_time: 6m}
      - alertname: KlammNoActiveController
        eval_time: 9m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: a has no active controller.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammnoactivecontroller

  - interval: 1m
    input_series:
      - {series: 'klamm_leaderless_partitions{job="a",instance="one",node="1"}', values: 0x4 2x5}
      - {series: 'klamm_under_min_isr_partitions{job="a",instance="one",node="1"}', values: 0x10}
      - {series: 'klamm_leaderless_partitions{job="b",instance="three",node="1"}', values: 0x10}
      - {series: 'klamm_under_min_isr_partitions{job="b",instance="three",node="1"}', values: 0x4 1x5}
    alert_rule_test:
      - {alertname: KlammPartitionsUnavailable, eval_time: 5m}
      - alertname: KlammPartitionsUnavailable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: Partitions of a have no leader, or refuse acks=all writes.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammpartitionsunavailable
          - exp_labels: {job: b, severity: critical}
            exp_annotations:
              summary: Partitions of b have no leader, or refuse acks=all writes.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammpartitionsunavailable

  - interval: 1m
    input_series:
      - {series: 'klamm_under_replicated_partitions{job="a",instance="one",node="1"}', values: 3x10 0 3x30}
    alert_rule_test:
      - {alertname: KlammUnderReplicated, eval_time: 20m}
      - alertname: KlammUnderReplicated
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: Partitions of a have had a replica out of sync for 15 minutes.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammunderreplicated

  - interval: 1m
    input_series:
      - {series: 'klamm_unclean_elections_total{job="a",instance="one",node="1"}', values: 0x9 1x10}
      - {series: 'klamm_leader_elections_total{job="a",instance="one",node="1"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: KlammUncleanElection, eval_time: 9m}
      - alertname: KlammUncleanElection
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: a has elected a leader that may lack committed records.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammuncleanelection

  - interval: 1m
    input_series:
      - {series: 'klamm_disk_hung{job="a",instance="one",node="1",dir="/hung"}', values: 0x4 1x5}
      - {series: 'klamm_disk_hung{job="a",instance="one",node="1",dir="/full"}', values: 0x4 0x5}
      - {series: 'klamm_disk_hung{job="a",instance="one",node="1",dir="/failed"}', values: 0x4 0x5}
      - {series: 'klamm_disk_full{job="a",instance="one",node="1",dir="/full"}', values: 0x4 1x5}
      - {series: 'klamm_log_dir_online{job="a",instance="one",node="1",dir="/failed"}', values: 1x4 0x5}
      - {series: 'klamm_log_dir_online{job="a",instance="one",node="1",dir="/hung"}', values: 1x4 0x5}
    alert_rule_test:
      - {alertname: KlammDiskUnusable, eval_time: 5m}
      - alertname: KlammDiskUnusable
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: a, node: "1", dir: /hung, severity: critical}
            exp_annotations:
              summary: /hung on node 1 hangs, is full or has failed.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskunusable
          - exp_labels: {job: a, node: "1", dir: /full, severity: critical}
            exp_annotations:
              summary: /full on node 1 hangs, is full or has failed.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskunusable
          - exp_labels: {job: a, node: "1", dir: /failed, severity: critical}
            exp_annotations:
              summary: /failed on node 1 hangs, is full or has failed.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskunusable

  - interval: 1m
    input_series:
      - {series: 'klamm_disk_size_bytes{job="a",instance="one",node="1",dir="/low"}', values: 1000x60}
      - {series: 'klamm_disk_size_bytes{job="a",instance="one",node="1",dir="/falling"}', values: 1000x60}
      - {series: 'klamm_disk_size_bytes{job="a",instance="one",node="1",dir="/steady"}', values: 1000x60}
      - {series: 'klamm_disk_usable_bytes{job="a",instance="one",node="1",dir="/low"}', values: 50x60}
      - {series: 'klamm_disk_usable_bytes{job="a",instance="one",node="1",dir="/falling"}', values: 390-2x60}
      - {series: 'klamm_disk_usable_bytes{job="a",instance="one",node="1",dir="/steady"}', values: 300x60}
    alert_rule_test:
      - {alertname: KlammDiskFilling, eval_time: 10m}
      - alertname: KlammDiskFilling
        eval_time: 30m
        exp_alerts:
          - exp_labels: {job: a, instance: one, node: "1", dir: /low, severity: warning}
            exp_annotations:
              summary: /low on node 1 is nearly full, or will be within six hours.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskfilling
          - exp_labels: {job: a, instance: one, node: "1", dir: /falling, severity: warning}
            exp_annotations:
              summary: /falling on node 1 is nearly full, or will be within six hours.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdiskfilling

  - interval: 1m
    input_series:
      - {series: 'klamm_request_errors_total{job="a",instance="one",node="1",api="Produce",code="KAFKA_STORAGE_ERROR"}', values: 0+9x30}
      - {series: 'klamm_request_errors_total{job="a",instance="one",node="1",api="Produce",code="NOT_LEADER_FOR_PARTITION"}', values: 0+9x30}
      - {series: 'klamm_request_errors_total{job="a",instance="one",node="1",api="Produce",code="REQUEST_TIMED_OUT"}', values: 0 50x30}
    alert_rule_test:
      - {alertname: KlammRequestsFailing, eval_time: 9m}
      - alertname: KlammRequestsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, api: Produce, code: KAFKA_STORAGE_ERROR, severity: warning}
            exp_annotations:
              summary: Produce requests to a keep failing with KAFKA_STORAGE_ERROR.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammrequestsfailing

  - interval: 1m
    input_series:
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="Produce",le="1"}', values: 0+950x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="Produce",le="2.5"}', values: 0+1000x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="Produce",le="+Inf"}', values: 0+1000x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="Fetch",le="1"}', values: 0+995x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="Fetch",le="2.5"}', values: 0+1000x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="Fetch",le="+Inf"}', values: 0+1000x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="JoinGroup",le="1"}', values: 0+0x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="JoinGroup",le="2.5"}', values: 0+1000x30}
      - {series: 'klamm_request_duration_seconds_bucket{job="a",instance="one",node="1",api="JoinGroup",le="+Inf"}', values: 0+1000x30}
    alert_rule_test:
      - {alertname: KlammSlowRequests, eval_time: 9m}
      - alertname: KlammSlowRequests
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, node: "1", api: Produce, severity: warning}
            exp_annotations:
              summary: One in a hundred Produce requests to node 1 takes over a second.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammslowrequests

  - interval: 1m
    input_series:
      - {series: 'klamm_request_memory_waiting_connections{job="a",instance="one"}', values: 0x10 90 0x10 3x20}
    alert_rule_test:
      - {alertname: KlammRequestMemoryExhausted, eval_time: 20m}
      - alertname: KlammRequestMemoryExhausted
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: a, instance: one, severity: warning}
            exp_annotations:
              summary: Requests to one wait for memory most of the time.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammrequestmemoryexhausted

  - interval: 1m
    input_series:
      - {series: 'klamm_oldest_open_transaction_age_seconds{job="a",instance="one",node="1"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: KlammTransactionOpenTooLong, eval_time: 16m}
      - alertname: KlammTransactionOpenTooLong
        eval_time: 22m
        exp_alerts:
          - exp_labels: {job: a, instance: one, node: "1", severity: warning}
            exp_annotations:
              summary: A transaction has held back read_committed consumers on node 1 for 20 minutes.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammtransactionopentoolong

  - interval: 1m
    input_series:
      - {series: 'klamm_certificate_expiry_timestamp_seconds{job="a",instance="one",node="1",listener="SSL",store="key"}', values: 1210200x20}
      - {series: 'klamm_certificate_expiry_timestamp_seconds{job="a",instance="one",node="1",listener="SSL",store="trust"}', values: 1x20}
    alert_rule_test:
      - {alertname: KlammCertificateExpiring, eval_time: 9m}
      - alertname: KlammCertificateExpiring
        eval_time: 11m
        exp_alerts:
          - exp_labels: {job: a, instance: one, node: "1", listener: SSL, store: key, severity: warning}
            exp_annotations:
              summary: The certificate of listener SSL on node 1 has under 14 days left.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammcertificateexpiring

  - interval: 1m
    input_series:
      - {series: 'klamm_doctor_findings{job="a",instance="one",kind="stuck-partition",severity="critical"}', values: 1x10}
      - {series: 'klamm_doctor_findings{job="a",instance="one",kind="hot-partition",severity="warning"}', values: 1x10}
      - {series: 'klamm_doctor_findings{job="a",instance="one",kind="disk-hung",severity="critical"}', values: 1x10}
      - {series: 'klamm_doctor_findings{job="a",instance="one",kind="damaged-replica",severity="warning"}', values: 1x10}
    alert_rule_test:
      - {alertname: KlammDoctorFinding, eval_time: 4m}
      - alertname: KlammDoctorFinding
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: a, kind: stuck-partition, severity: warning}
            exp_annotations:
              summary: The doctor reports stuck-partition in a.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdoctorfinding
          - exp_labels: {job: a, kind: damaged-replica, severity: warning}
            exp_annotations:
              summary: The doctor reports damaged-replica in a.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammdoctorfinding

  - interval: 1m
    input_series:
      - {series: 'klamm_mirror_lag_seconds{job="a",instance="one",mirror="away"}', values: 0+60x15}
      - {series: 'klamm_mirror_lag_seconds{job="a",instance="one",mirror="close"}', values: 2x15}
    alert_rule_test:
      - {alertname: KlammMirrorBehind, eval_time: 9m}
      - alertname: KlammMirrorBehind
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: a, mirror: away, severity: warning}
            exp_annotations:
              summary: Mirror away in a is over 5 minutes behind its source.
              runbook_url: https://github.com/klamm/klamm/blob/main/docs/production.md#klammmirrorbehind
