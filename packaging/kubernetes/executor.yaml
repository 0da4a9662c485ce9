# It has no role, and its token is not mounted. It is there for your cloud's workload identity to tell the two apart.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: handoff-executor
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: handoff-executor
spec:
  # Each job's own schedule is in its file.
  schedule: "* * * * *"
  # A tick that is busy with one job goes on starting the others, so a second is not needed.
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 120
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 10
  jobTemplate:
    spec:
      # A tick reports a problem once. A retry would exit 0 and hide it, and the next tick is the retry.
      backoffLimit: 0
      # Frees the schedule of a pod that is stuck. Keep it above your longest job.
      activeDeadlineSeconds: 7200
      template:
        metadata:
          labels:
            app.kubernetes.io/name: handoff
            app.kubernetes.io/component: executor
        spec:
          serviceAccountName: handoff-executor
          restartPolicy: Never
          enableServiceLinks: false
          # Time for the tick to end by itself, and so for a step that is being sent to be recorded.
          terminationGracePeriodSeconds: 120
          securityContext:
            runAsNonRoot: true
            runAsUser: 10002
            runAsGroup: 10000
            fsGroup: 10000
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: executor
              image: handoff-executor
              args: [tick, --linger, 45s]
              env:
                - { name: HOME, value: /tmp }
              resources:
                requests: { cpu: 100m, memory: 64Mi }
                limits: { memory: 1Gi }
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: home, mountPath: /srv/handoff/handoff.toml, subPath: handoff.toml, readOnly: true }
                - { name: jobs, mountPath: /srv/handoff/jobs, readOnly: true }
                - { name: runs, mountPath: /srv/handoff/runs }
                - { name: memory, mountPath: /srv/handoff/ledger }
                - { name: secrets, mountPath: /etc/handoff/executor, readOnly: true }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: home, configMap: { name: handoff-home } }
            - { name: jobs, configMap: { name: handoff-jobs } }
            - { name: runs, persistentVolumeClaim: { claimName: handoff-runs } }
            - { name: memory, persistentVolumeClaim: { claimName: handoff-executor } }
            - { name: secrets, secret: { secretName: handoff-executor, defaultMode: 288 } } # 0440
            - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
