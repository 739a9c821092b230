apiVersion: v1
kind: ConfigMap
metadata: {name: block, labels: {of: shop}}
data:
  text: |+
    kept, at the end of a file
