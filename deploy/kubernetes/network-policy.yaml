apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stores-answer-exaudit-only
spec:
  podSelector:
    matchExpressions:
      - {key: app, operator: In, values: [qdrant, redis]}
  ingress:
    - from:
        - podSelector: {matchLabels: {app: exaudit}}
