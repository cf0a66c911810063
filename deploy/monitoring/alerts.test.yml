# For `promtool test rules`: each alert fires on its fault, and none on a healthy system.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="worker"}', values: 1x30 }
      - { series: 'up{job="gateway"}', values: 1x30 }
      - { series: 'up{job="console"}', values: 1x30 }
      - { series: 'edgeseal_partitions{state="owned"}', values: 16x30 }
      - { series: 'edgeseal_partitions{state="full"}', values: 0x30 }
      - { series: 'edgeseal_redis_memory_bytes{kind="used"}', values: 80x30 }
      - { series: 'edgeseal_redis_memory_bytes{kind="limit"}', values: 0x30 }
      - { series: 'edgeseal_receipt_seconds_bucket{le="0.1"}', values: 0+100x30 }
      - { series: 'edgeseal_receipt_seconds_bucket{le="+Inf"}', values: 0+100x30 }
      - { series: 'edgeseal_worker_info{engine="cpu"}', values: 1x30 }
      - { series: 'edgeseal_losses_total{reason="expired"}', values: 0+5x30 }
      - { series: edgeseal_damaged_values_total, values: 0x30 }
      - { series: edgeseal_quarantined_values, values: 0x30 }
      - { series: edgeseal_console_quarantined_values, values: 0x30 }
      - { series: 'edgeseal_console_sink_dead_letters{sink="hook"}', values: 0x30 }
      - { series: 'edgeseal_refusals_total{reason="forbidden"}', values: 0+5x30 }
      - { series: edgeseal_console_archive_failing, values: 0x30 }
      - { series: edgeseal_console_archive_lag_seconds, values: 10x30 }
      - { series: 'edgeseal_console_archive_bytes{kind="used"}', values: 10e9x30 }
      - { series: 'edgeseal_console_archive_bytes{kind="free"}', values: 2e9x30 }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 25m, exp_samples: [] }

  - interval: 1m
    input_series:
      - { series: 'up{job="worker"}', values: 1x30 }
      - { series: 'up{job="console"}', values: 1x30 }
      - { series: 'edgeseal_partitions{state="owned"}', values: 0x30 }
      - { series: 'edgeseal_partitions{state="full"}', values: 1x30 }
      - { series: 'edgeseal_redis_memory_bytes{kind="used"}', values: 80x30 }
      - { series: 'edgeseal_redis_memory_bytes{kind="limit"}', values: 100x30 }
      - { series: 'edgeseal_receipt_seconds_bucket{le="1"}', values: 0+50x30 }
      - { series: 'edgeseal_receipt_seconds_bucket{le="5"}', values: 0+100x30 }
      - { series: 'edgeseal_receipt_seconds_bucket{le="+Inf"}', values: 0+100x30 }
      - { series: 'edgeseal_worker_info{engine="cpu",fallback="no device"}', values: 1x30 }
      - { series: 'edgeseal_unused_devices{device="a GPU",reason="no driver"}', values: 1x30 }
      - { series: 'edgeseal_losses_total{reason="gap"}', values: 0+5x30 }
      - { series: edgeseal_damaged_values_total, values: 0+1x30 }
      - { series: edgeseal_quarantined_values, values: 1x30 }
      - { series: 'edgeseal_console_sink_dead_letters{sink="hook"}', values: 3x30 }
      - { series: 'edgeseal_refusals_total{reason="forbidden"}', values: 0+600x30 }
      - { series: edgeseal_console_archive_failing, values: 1x30 }
      - { series: edgeseal_console_archive_lag_seconds, values: 600x30 }
      - { series: 'edgeseal_console_archive_bytes{kind="used"}', values: 10e9x30 }
      - { series: 'edgeseal_console_archive_bytes{kind="free"}', values: 5e8x30 }
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 25m
        exp_samples: [{ value: 15 }]

  # Two consoles make one alert for the sink that has dead letters, and it ends once they are gone.
  - interval: 1m
    input_series:
      - { series: 'edgeseal_console_sink_dead_letters{sink="hook",instance="a"}', values: 3x15 0x15 }
      - { series: 'edgeseal_console_sink_dead_letters{sink="hook",instance="b"}', values: 3x15 0x15 }
      - { series: 'edgeseal_console_sink_dead_letters{sink="db",instance="a"}', values: 0x30 }
    alert_rule_test:
      - alertname: EdgesealDeadLetters
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, sink: hook }
            exp_annotations:
              summary: "The sink hook has set aside messages that its destination refused: 3."
              remedy: "`edgeseal sink dead-letters hook` gives the reasons. Send them again, or drop them."
      - { alertname: EdgesealDeadLetters, eval_time: 20m, exp_alerts: [] }
