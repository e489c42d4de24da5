groups:
  - name: plimsoll
    rules:
      - alert: PlimsollAbsent
        expr: absent(plimsoll_state_known)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No Plimsoll replica is being scraped. If none runs, databases are admitted unchecked.
      - alert: PlimsollCallsFailOpen
        expr: sum(increase(apiserver_admission_webhook_fail_open_count{name=~".*plimsoll.dev"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The API server could not reach Plimsoll, and admitted objects unchecked.
      - alert: PlimsollStateUnknown
        expr: plimsoll_state_known == 0 or plimsoll_state_age_seconds > 300
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Plimsoll has no current view of {{ $labels.resource }}, so denials that rest on them only warn.
      - alert: PlimsollCertificateExpiring
        expr: plimsoll_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Plimsoll's {{ $labels.certificate }} certificate expires within a week and has not been renewed.
      - alert: PlimsollDatabaseFault
        expr: max by (kind, namespace, name, rule) (plimsoll_audit_findings{severity="deny"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} breaks {{ $labels.rule }}; see its Events."
