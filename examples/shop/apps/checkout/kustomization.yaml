resources:
  - ../../base
namePrefix: checkout-
labels:
  - pairs:
      app: checkout
    includeSelectors: true
replicas:
  - name: web
    count: 2
