apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: shop
  namespace: argocd
spec:
  sourceRepos: ["*"]
  destinations:
    - name: in-cluster
      namespace: shop
  clusterResourceWhitelist:
    - group: ""
      kind: Namespace
