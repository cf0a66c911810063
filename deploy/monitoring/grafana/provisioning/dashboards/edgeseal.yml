apiVersion: 1
providers:
  - name: edgeseal
    type: file
    options: { path: /etc/grafana/dashboards }
