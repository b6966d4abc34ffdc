# Prometheus alert rules for Weir. Add this file to `rule_files`.
groups:
  - name: weir
    rules:
      - alert: WeirStateGrowing
        expr: |
          weir_operator_state_bytes > 100e6
          and weir_operator_state_bytes > 1.1 * (weir_operator_state_bytes offset 3h)
          and (weir_operator_state_bytes offset 3h) > 1.1 * (weir_operator_state_bytes offset 6h)
          and rate(weir_records_in_total[3h]) < 1.25 * rate(weir_records_in_total[3h] offset 3h)
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The state of {{ $labels.operator }} has grown for six hours while its input has not.

      - alert: WeirMemoryFilling
        expr: |
          predict_linear(weir_memory_resident_bytes[1h], 4 * 3600) > weir_memory_limit_bytes
          and weir_memory_resident_bytes > 0.5 * weir_memory_limit_bytes
          unless weir_rocksdb_disk_bytes
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The heap will pass its limit within four hours, and the job will stop.

      - alert: WeirDiskFilling
        expr: |
          weir_disk_free_bytes < 0.05 * weir_disk_size_bytes
          or (weir_disk_free_bytes < 0.4 * weir_disk_size_bytes and predict_linear(weir_disk_free_bytes[1h], 24 * 3600) < 0)
        for: 15m
        labels:
          severity: critical
        annotations:
          summary: The disk for {{ $labels.use }} is nearly full, or will be within a day.

      - alert: WeirCheckpointsStale
        expr: weir_checkpoint_age_seconds > 3 * weir_checkpoint_interval_seconds + 120
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: Checkpoints have stopped completing, so no output is committed.

      # Each restart sets the checkpoint's age to zero, so the rule above misses a job that keeps crashing.
      - alert: WeirRestarting
        expr: increase(weir_restarts_total[15m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: The job keeps restarting. Its log says why.

      - alert: WeirRestoredKeysUnmatched
        expr: weir_finding{kind="unmatched_keys"}
        labels:
          severity: critical
        annotations:
          summary: Since the upgrade, records of {{ $labels.operator }} have not matched its restored keys.

      - alert: WeirWatermarkHeld
        expr: weir_finding{kind="held_watermark"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Input {{ $labels.operator }} is holding the watermark back.
