# Holds each run's shards and report, and the faults that earlier runs have found.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: lanehunt
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
