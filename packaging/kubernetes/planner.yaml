# It has no role, and its token is not mounted. It is there for your cloud's workload identity to tell the two apart.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: handoff-planner
automountServiceAccountToken: false
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: handoff-planner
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
            app.kubernetes.io/component: planner
        spec:
          serviceAccountName: handoff-planner
          restartPolicy: Never
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10000
            fsGroup: 10000
            fsGroupChangePolicy: OnRootMismatch
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: planner
              image: handoff-planner
              args: [tick]
              env:
                - { name: HOME, value: /tmp }
              resources:
                # For a model behind an API. The embedded one needs more.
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
                - { name: secrets, mountPath: /etc/handoff/planner, readOnly: true }
                - { name: tmp, mountPath: /tmp }
          volumes:
            - { name: home, configMap: { name: handoff-home } }
            - { name: jobs, configMap: { name: handoff-jobs } }
            - { name: runs, persistentVolumeClaim: { claimName: handoff-runs } }
            - { name: secrets, secret: { secretName: handoff-planner, defaultMode: 288 } } # 0440
            - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
