global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: exaudit
    static_configs:
      - targets: ["inference:9464", "audit:9464", "worker:9464", "console:9464"]
