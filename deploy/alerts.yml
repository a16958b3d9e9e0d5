# Prometheus rules. The first expects the scrape job to be named gpuwhy.
groups:
  - name: gpuwhy
    rules:
      - alert: GpuExporterDown
        expr: up{job="gpuwhy"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The exporter on {{ $labels.instance }} does not answer."
      - alert: GpuDriverDown
        expr: gpuwhy_driver_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The NVIDIA driver on {{ $labels.instance }} does not start. /health says why."
      - alert: GpuDown
        expr: gpuwhy_gpu_down_reason{reason!="denied"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is {{ $labels.reason }}."
      # increase() would miss a code's first error, with which its counter begins.
      - alert: GpuHardwareXid
        expr: time() - gpuwhy_gpu_xid_last_timestamp_seconds{code=~"48|64|74|79|95|119|120"} < 900
        labels:
          severity: critical
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} had Xid {{ $labels.code }}, and may need a reset."
      - alert: GpuOtherXid
        expr: time() - gpuwhy_gpu_xid_last_timestamp_seconds{code!~"48|64|74|79|95|119|120"} < 900
        labels:
          severity: info
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} had Xid {{ $labels.code }}."
      - alert: GpuUncorrectedMemoryErrors
        expr: gpuwhy_gpu_ecc_errors_total{kind="uncorrected"} > 0
        labels:
          severity: critical
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} has had uncorrected memory errors."
      - alert: GpuThrottled
        expr: gpuwhy_gpu_throttled{reason=~"thermal|power_brake|hardware_slowdown"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is slowed down: {{ $labels.reason }}."
      - alert: GpuHeldButIdle
        expr: gpuwhy_gpu_held_idle == 1
        for: 20m
        labels:
          severity: info
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} is held, and does no work."
      - alert: GpuBusyButFewSmsActive
        expr: gpuwhy_gpu_sm_active_ratio < 0.05 and gpuwhy_gpu_utilization_ratio > 0.9
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.instance }} looks busy, but under 5% of its SMs work. Try `gpuwhy run` on the job."
      - alert: GpuAllocationsUnknown
        expr: gpuwhy_allocation_source_up == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The exporter on {{ $labels.instance }} cannot read {{ $labels.source }}'s allocations. /health says why."
