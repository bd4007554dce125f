# Example alerts. Severity "page" means user impact or data loss; "ticket" is not urgent.
groups:
  - name: evalloop-services
    rules:
      - alert: EvalloopServiceDown
        expr: up{job="evalloop"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "The {{ $labels.service }} at {{ $labels.instance }} cannot be scraped."
      # A single burst leaves the range after 5 minutes, so only sustained failures fire this alert.
      - alert: EvalloopRequestsFailing
        expr: increase(evalloop_http_failures_total[5m]) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} keeps returning status {{ $labels.status }} because of an internal error."
      - alert: EvalloopConfigRefused
        expr: evalloop_config_reload_failed == 1
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} rejected a config reload and is using the previous config. See its log for the error."
      - alert: EvalloopTokenFileUnreadable
        expr: evalloop_tokens_stale == 1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot read the token file, so revoked tokens remain valid."

  - name: evalloop-router
    rules:
      # The excluded results are successes and client errors.
      - alert: EvalloopCallsFailing
        expr: |
          sum without (result) (rate(evalloop_router_calls_total{result!~"ok|cached|aborted|bad_request|throttled"}[5m]))
            / sum without (result) (rate(evalloop_router_calls_total[5m])) > 0.05
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.instance }} fail on every model."
      - alert: EvalloopProviderFailing
        expr: |
          sum by (provider) (rate(evalloop_router_attempts_total{outcome=~"failed|timeout"}[10m]))
            / sum by (provider) (rate(evalloop_router_attempts_total{outcome!="skipped"}[10m])) > 0.5
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the attempts at {{ $labels.provider }} fail."
      - alert: EvalloopProviderSlow
        expr: histogram_quantile(0.95, sum by (provider, le) (rate(evalloop_router_attempt_seconds_bucket[10m]))) > 20
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "The p95 attempt latency at {{ $labels.provider }} is {{ $value | humanizeDuration }}."
      - alert: EvalloopListsShort
        expr: evalloop_router_lists_ok == 0
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} cannot fetch a provider catalog, or a list has too few models. See its /health."
      - alert: EvalloopBudgetNearlySpent
        expr: evalloop_router_spend_used_usd / (evalloop_router_spend_limit_usd > 0) > 0.9
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the {{ $labels.period }}'s budget is used. Paid attempts stop at the limit."
      # A router that cannot read its ledgers stops exporting the spend metrics.
      - alert: EvalloopBudgetUnconfirmed
        expr: |
          max without (period) (max_over_time(evalloop_router_spend_limit_usd[1h]) unless evalloop_router_spend_limit_usd)
            and on (job, instance) up == 1
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot read its spend ledger, so paid attempts are blocked. Check NATS."
      - alert: EvalloopEventsDropped
        expr: increase(evalloop_router_events_dropped_total[10m]) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} is dropping attempt events. Check NATS."

  - name: evalloop-collector
    rules:
      - alert: EvalloopCollectorCannotWrite
        expr: increase(evalloop_collector_failed_writes_total[5m]) > 0
        for: 10m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot store events, so they accumulate in NATS. Check its disk space."
      - alert: EvalloopCollectorBehind
        expr: evalloop_collector_backlog_messages > 1000
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} messages are pending for {{ $labels.instance }}, so live scores are delayed."
      - alert: EvalloopLiveScorecardStale
        expr: increase(evalloop_collector_failed_scorecard_posts_total[5m]) > 0 and increase(evalloop_collector_scorecard_posts_total[5m]) == 0
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.instance }} cannot publish the live scorecard to the registry, so routers keep their last order."
      - alert: EvalloopChoreFailing
        expr: |
          increase(evalloop_collector_chore_failures_total[2h]) > 0
            and time() - evalloop_collector_chore_last_success_timestamp_seconds > 2 * 3600
        labels: { severity: ticket }
        annotations:
          summary: "The periodic job {{ $labels.chore }} of {{ $labels.instance }} has not succeeded for two hours."

  - name: evalloop-registry
    rules:
      - alert: EvalloopGateOverridden
        expr: increase(evalloop_registry_label_moves_total{how="override"}[1h]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "A label was moved by overriding the gate. The console's Labels page has the reason."
      - alert: EvalloopRunFailed
        expr: increase(evalloop_registry_runs_total{status="failed"}[1h]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "An evaluation run failed. The console's Runs page has the error."
      - alert: EvalloopScheduleNotRunning
        expr: |
          increase(evalloop_registry_schedule_firings_missed_total[1h]) > 0
            or increase(evalloop_registry_schedule_firings_total{outcome="refused"}[1h]) > 0
        labels: { severity: ticket }
        annotations:
          summary: "A schedule was due but started no run. See the console's Schedules page."
