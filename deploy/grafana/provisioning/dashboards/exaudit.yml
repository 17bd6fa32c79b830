apiVersion: 1
providers:
  - {name: exaudit, type: file, options: {path: /etc/grafana/dashboards}}
