apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 1h
  dependsOn:
    - name: infrastructure
  sourceRef:
    kind: GitRepository
    name: flux-system
  path: ./apps
  targetNamespace: shop
  prune: true
  postBuild:
    substitute:
      DOMAIN: example.com
      REPLICAS: "3"
