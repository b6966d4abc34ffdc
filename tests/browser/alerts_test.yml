rule_files: [../../deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: state that grows on steady input, but not state that is level or follows its input
    interval: 5m
    input_series:
      - {series: 'weir_operator_state_bytes{operator="leaks"}', values: 100000000+5000000x96}
      - {series: 'weir_records_in_total{operator="leaks"}', values: 0+1000x96}
      - {series: 'weir_operator_state_bytes{operator="level"}', values: 500000000x96}
      - {series: 'weir_records_in_total{operator="level"}', values: 0+1000x96}
      - {series: 'weir_operator_state_bytes{operator="busier"}', values: 100000000+5000000x96}
      - {series: 'weir_records_in_total{operator="busier"}', values: 0+1000x48 51000+3000x47}
    promql_expr_test:
      - expr: count by (alertname, operator) (ALERTS{alertstate="firing"})
        eval_time: 7h
        exp_samples: [{labels: '{alertname="WeirStateGrowing", operator="leaks"}', value: 1}]

  - name: each of the others fires for the job in trouble alone
    interval: 1m
    input_series:
      - {series: 'weir_checkpoint_age_seconds{job="bad"}', values: 0+60x60}
      - {series: 'weir_checkpoint_age_seconds{job="good"}', values: 5x60}
      - {series: 'weir_checkpoint_interval_seconds{job="bad"}', values: 10x60}
      - {series: 'weir_checkpoint_interval_seconds{job="good"}', values: 10x60}
      - {series: 'weir_disk_free_bytes{job="bad"}', values: 300-1x60}
      - {series: 'weir_disk_free_bytes{job="good"}', values: 300x60}
      - {series: 'weir_disk_size_bytes{job="bad"}', values: 1000x60}
      - {series: 'weir_disk_size_bytes{job="good"}', values: 1000x60}
      - {series: 'weir_memory_resident_bytes{job="bad"}', values: 600+2x60}
      - {series: 'weir_memory_resident_bytes{job="good"}', values: 600+2x60}
      - {series: 'weir_rocksdb_disk_bytes{job="good"}', values: 1x60}
      - {series: 'weir_memory_limit_bytes{job="bad"}', values: 1000x60}
      - {series: 'weir_memory_limit_bytes{job="good"}', values: 1000x60}
      - {series: 'weir_restarts_total{job="bad"}', values: 0+1x60}
      - {series: 'weir_restarts_total{job="good"}', values: 4x60}
      - {series: 'weir_finding{job="bad", kind="unmatched_keys"}', values: 1x60}
      - {series: 'weir_finding{job="bad", kind="held_watermark"}', values: 1x60}
      - {series: 'weir_finding{job="good", kind="hot_key"}', values: 1x60}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertstate="firing"})
        eval_time: 1h
        exp_samples: [{labels: '{job="bad"}', value: 6}]
