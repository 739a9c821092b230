# TIME is 60 in the image (see config.toml), 45 in the ConfigMap and 30 in env.
# env wins, and the Pod's page shows what it shadows.
apiVersion: v1
kind: ConfigMap
metadata:
  name: sleeper
data:
  TIME: "45"
  # A Pod keeps the env that it started with: change this and it turns stale.
  MESSAGE: Sleeping
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: sleeper
  annotations:
    # "true" replaces stale Pods without being asked.
    syncd/restart-on-config-change: "false"
spec:
  selector:
    matchLabels:
      app: sleeper
  template:
    metadata:
      labels:
        app: sleeper
    spec:
      containers:
        - name: sleeper
          image: localhost/sleep:v1
          envFrom:
            - configMapRef:
                name: sleeper
          env:
            - name: TIME
              value: "30"
