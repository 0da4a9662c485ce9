# The run folders: all that the planner and the executor share.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: handoff-runs
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
# The executor's memory of the alerts that it has sent. Without it, each tick would send them again.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: handoff-executor
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 1Gi
