# No glob matches this folder, so it is no app. An edit here changes the apps that use it.
resources:
  - web.yaml
