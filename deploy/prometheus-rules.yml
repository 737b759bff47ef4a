# Example alerts about edgewatch itself, for a scrape job named `edgewatch`.
# Every replica reports the same fleet and queues, so those take the maximum.
groups:
  - name: edgewatch
    rules:
      - alert: EdgewatchDown
        # A scrape also fails while the database is away.
        expr: absent(up{job="edgewatch"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No replica of edgewatch answers, so no model is being watched.

      - alert: EdgewatchSchedulerStuck
        expr: edgewatch_scheduler_silence_seconds > 60
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The scheduler on {{ $labels.instance }} has stopped making passes.

      - alert: EdgewatchVerdictsLate
        expr: max(edgewatch_scheduler_lag_seconds) > 120
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Models are waiting minutes to be evaluated.

      - alert: EdgewatchEvaluationFailing
        expr: max(edgewatch_models_failing) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Some models cannot be evaluated. edgewatch_model_failing names them.

      - alert: EdgewatchAlertsLate
        expr: max(edgewatch_delivery_lag_seconds) > 600
        labels: { severity: critical }
        annotations:
          summary: An alert has not reached its receiver for ten minutes. See /v1/deliveries?state=pending.

      - alert: EdgewatchAlertFailed
        expr: max(delta(edgewatch_deliveries{state="failed"}[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: An alert was given up on. See /v1/deliveries?state=failed.

      - alert: EdgewatchServerErrors
        expr: sum(rate(edgewatch_http_requests_total{status=~"5.."}[5m])) / sum(rate(edgewatch_http_requests_total[5m])) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: More than one request in twenty is failing.
