apiVersion: v1
kind: Namespace
metadata:
  name: handoff
  labels:
    pod-security.kubernetes.io/enforce: restricted
    # `enforce` looks only at pods. This tells you at `kubectl apply`.
    pod-security.kubernetes.io/warn: restricted
