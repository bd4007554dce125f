# Scrapes one of each service at its default address. See docs/monitoring.md.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: evalloop
    # With access control enabled, set an analyst token:
    # authorization: { credentials_file: /etc/prometheus/evalloop-token }
    static_configs:
      - { targets: ["127.0.0.1:8080"], labels: { service: router } }
      - { targets: ["127.0.0.1:8788"], labels: { service: collector } }
      - { targets: ["127.0.0.1:8787"], labels: { service: registry } }
