# promtool test rules alerts.test.yml
rule_files:
  - alerts.yml

tests:
  - name: failed calls fire an alert, and client errors do not
    interval: 1m
    input_series:
      - { series: 'evalloop_router_calls_total{instance="a", result="ok"}', values: 0+90x20 }
      - { series: 'evalloop_router_calls_total{instance="a", result="unavailable"}', values: 0+10x20 }
      - { series: 'evalloop_router_calls_total{instance="b", result="ok"}', values: 0+50x20 }
      - { series: 'evalloop_router_calls_total{instance="b", result="bad_request"}', values: 0+50x20 }
    alert_rule_test:
      - eval_time: 15m
        alertname: EvalloopCallsFailing
        exp_alerts:
          - exp_labels: { instance: a, severity: page }
            exp_annotations: { summary: "10% of the calls to a fail on every model." }

  - name: a budget alerts when nearly spent or when its ledger is unavailable, but not when its limit is zero
    interval: 1m
    input_series:
      - { series: 'up{job="evalloop", instance="a"}', values: 1x30 }
      - { series: 'evalloop_router_spend_used_usd{job="evalloop", instance="a", period="day"}', values: 1.9x10 stale }
      - { series: 'evalloop_router_spend_limit_usd{job="evalloop", instance="a", period="day"}', values: 2x10 stale }
      - { series: 'evalloop_router_spend_used_usd{job="evalloop", instance="b", period="day"}', values: 1x30 }
      - { series: 'evalloop_router_spend_limit_usd{job="evalloop", instance="b", period="day"}', values: 0x30 }
    alert_rule_test:
      - eval_time: 9m
        alertname: EvalloopBudgetNearlySpent
        exp_alerts:
          - exp_labels: { job: evalloop, instance: a, period: day, severity: ticket }
            exp_annotations: { summary: "95% of the day's budget is used. Paid attempts stop at the limit." }
      - { eval_time: 9m, alertname: EvalloopBudgetUnconfirmed, exp_alerts: [] }
      - eval_time: 20m
        alertname: EvalloopBudgetUnconfirmed
        exp_alerts:
          - exp_labels: { job: evalloop, instance: a, severity: page }
            exp_annotations: { summary: "a cannot read its spend ledger, so paid attempts are blocked. Check NATS." }

  - name: sustained 5xx responses fire an alert, and a single burst does not
    interval: 1m
    input_series:
      - { series: 'evalloop_http_failures_total{instance="a", status="503"}', values: 0+2x20 }
      - { series: 'evalloop_http_failures_total{instance="b", status="500"}', values: 0x10 50x10 }
    alert_rule_test:
      - eval_time: 14m
        alertname: EvalloopRequestsFailing
        exp_alerts:
          - exp_labels: { instance: a, status: "503", severity: page }
            exp_annotations: { summary: "a keeps returning status 503 because of an internal error." }
