# A chart, with values from a second source. The repoURL "." is the source that declares it.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: cache
  namespace: argocd
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: shop
  sources:
    - repoURL: .
      path: charts/cache
      helm:
        valueFiles: [$values/values/cache.yaml]
    - repoURL: .
      ref: values
  destination:
    name: in-cluster
    namespace: shop
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions: [CreateNamespace=true]
