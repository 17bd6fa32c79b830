apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec:
  # Holds the model folder. The file system must support locks across nodes.
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: trail
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 20Gi}}
