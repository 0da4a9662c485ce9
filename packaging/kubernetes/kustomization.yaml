apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: handoff

resources:
  - namespace.yaml
  - volumes.yaml
  - planner.yaml
  - executor.yaml

# Name the images that you built from the Containerfile and pushed.
images:
  - { name: handoff-planner, newName: registry.example.org/handoff-planner, newTag: 0.1.0 }
  - { name: handoff-executor, newName: registry.example.org/handoff-executor, newTag: 0.1.0 }

# The home. Both pods read it, and neither can change it.
configMapGenerator:
  - name: handoff-home
    files: [home/handoff.toml]
  - name: handoff-jobs
    files: [home/jobs/news.toml]
