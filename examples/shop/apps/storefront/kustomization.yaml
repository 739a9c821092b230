resources:
  - ../../base
namePrefix: storefront-
labels:
  - pairs:
      app: storefront
    includeSelectors: true
replicas:
  - name: web
    count: 2
