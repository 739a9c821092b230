# syncd applies its sources. A source may declare any kind, RBAC included, so
# whoever can push to one has every right that this role has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: syncd
rules:
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: syncd
  namespace: syncd
data:
  # Read at start-up. After a change: kubectl -n syncd rollout restart deploy/syncd
  config.toml: |
    listen = ":7070"

    # syncd sets this folder's mode to 0700, which only its owner may do. The
    # volume's root belongs to root, so this is a folder that syncd creates in it.
    state = "/var/lib/syncd/state"

    [[source]]
    url = "https://example.com/team/deploy.git" # your repository

    [target]
    kind = "kubernetes"
    mode = "apply"
