# A ReplicaSet goes by its selector alone: it keeps two Pods that match,
# and a changed template applies only to Pods that it creates later.
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: workers
spec:
  replicas: 2
  selector:
    matchLabels:
      app: worker
    matchExpressions:
      - {key: queue, operator: In, values: [mail, reports]}
      - {key: quarantined, operator: DoesNotExist}
  template:
    metadata:
      labels:
        app: worker
        queue: mail
    spec:
      containers:
        - name: worker
          image: localhost/worker:v1
