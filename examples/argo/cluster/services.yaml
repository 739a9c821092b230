# An Application for each folder under services.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: services
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - git:
        repoURL: .
        directories:
          - path: services/*
  template:
    metadata:
      name: "{{ .path.basename }}"
    spec:
      project: shop
      source:
        repoURL: .
        path: "{{ .path.path }}"
      destination:
        name: in-cluster
        namespace: shop
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions: [CreateNamespace=true]
