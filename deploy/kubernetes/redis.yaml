apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  selector:
    matchLabels: {app: redis}
  template:
    metadata:
      labels: {app: redis}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 999, fsGroup: 999, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: redis
          image: redis:7.4.6-bookworm
          command:
            - sh
            - -c
            - >-
              exec redis-server --bind 0.0.0.0 --port 6379 --dir /data --requirepass "$REDISCLI_AUTH"
              --appendonly yes --appendfsync always --save "" --maxmemory 256mb --maxmemory-policy volatile-lru
          env:
            - name: REDISCLI_AUTH
              valueFrom: {secretKeyRef: {name: exaudit, key: redis-password}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {cpu: "1", memory: 768Mi}
          livenessProbe: {tcpSocket: {port: 6379}}
          readinessProbe: {exec: {command: [sh, -c, "redis-cli -p 6379 ping | grep -q PONG"]}}
          volumeMounts:
            - {name: storage, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: storage}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  selector: {app: redis}
  ports:
    - {name: redis, port: 6379}
