apiVersion: apps/v1
kind: Deployment
metadata:
  name: console
spec:
  # Sessions are in PostgreSQL, so any replica can serve any browser.
  replicas: 2
  selector:
    matchLabels: {app: exaudit, role: console}
  template:
    metadata:
      labels: {app: exaudit, role: console}
    spec:
      containers:
        - name: exaudit
          command:
            [exaudit, serve, /data/model, --role=console, --host=0.0.0.0, --port=50051, --http-port=8080, --metrics-port=9464]
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          env:
            # Add the name by which browsers reach it.
            - {name: EXAUDIT_HTTP_HOSTS, value: console}
            - name: EXAUDIT_API_KEY
              valueFrom: {secretKeyRef: {name: exaudit, key: audit-api-key}}
            - name: EXAUDIT_QDRANT_API_KEY
              valueFrom: {secretKeyRef: {name: exaudit, key: qdrant-api-key}}
            - name: EXAUDIT_REDIS_PASSWORD
              valueFrom: {secretKeyRef: {name: exaudit, key: redis-password}}
            # For sign-in with work accounts.
            # - name: EXAUDIT_OIDC_CLIENT_SECRET
            #   valueFrom: {secretKeyRef: {name: exaudit, key: oidc-client-secret}}
---
apiVersion: v1
kind: Service
metadata:
  name: console
spec:
  selector: {app: exaudit, role: console}
  ports:
    - {name: http, port: 8080}
