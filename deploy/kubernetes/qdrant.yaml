# One node. For a cluster, remove this file and name the cluster in kustomization.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: qdrant
spec:
  serviceName: qdrant
  selector:
    matchLabels: {app: qdrant}
  template:
    metadata:
      labels: {app: qdrant}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: qdrant
          image: qdrant/qdrant:v1.20.0-unprivileged
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT__SERVICE__ENABLE_CORS, value: "false"}
            - {name: QDRANT__SERVICE__ENABLE_SNAPSHOT_URL_RECOVERY, value: "false"}
            - name: QDRANT__SERVICE__API_KEY
              valueFrom: {secretKeyRef: {name: exaudit, key: qdrant-api-key}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          resources:
            requests: {cpu: "1", memory: 2Gi}
            limits: {cpu: "4", memory: 8Gi}
          startupProbe: {httpGet: {path: /livez, port: 6333}, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /livez, port: 6333}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: 6333}}
          volumeMounts:
            - {name: storage, mountPath: /qdrant/storage}
  volumeClaimTemplates:
    # Qdrant needs block storage; it does not work on NFS.
    - metadata: {name: storage}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 200Gi}}}
---
apiVersion: v1
kind: Service
metadata:
  name: qdrant
spec:
  selector: {app: qdrant}
  ports:
    - {name: grpc, port: 6334}
