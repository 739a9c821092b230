resources:
  - deployment.yaml
images:
  - name: localhost/web
    newTag: v2
