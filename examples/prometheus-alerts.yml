# Alert rules for ERP Outbox, scraped as the job `outbox`. docs/runbook.md says what to do about each.
# The figures come from the database, so every instance reports the same; `max` makes one alert of them.
groups:
  - name: erp-outbox
    rules:
      - alert: OutboxDown
        expr: absent(up{job="outbox"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No instance of ERP Outbox answers.

      - alert: OutboxHealthFailing
        expr: max by (check) (outbox_health) == 2
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The check {{ $labels.check }} fails. /health says why."

      - alert: OutboxAccountPaused
        expr: max by (account) (outbox_account_paused) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Account {{ $labels.account }} is paused."

      - alert: OutboxRuleHits
        expr: max by (rule, condition) (outbox_rule_hits) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.rule }} finds {{ $value }} {{ $labels.condition }}."

      - alert: OutboxAttemptsFailing
        expr: |
          sum by (account) (rate(outbox_attempts_total{outcome!="sent"}[15m]))
            / sum by (account) (rate(outbox_attempts_total[15m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Most attempts of account {{ $labels.account }} fail."

      - alert: OutboxRedisAway
        expr: max(outbox_health{check="redis"}) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Redis is unavailable. Mail still flows.

      # One such rule for each job that must succeed daily. It also fires if the job never has.
      - alert: OutboxScheduleNotSucceeding
        expr: time() - max by (schedule) (outbox_schedule_last_success_timestamp_seconds{schedule="archive"}) > 26 * 3600
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.schedule }} has not ended OK for over a day."
