# Wave 0, as is every object that names no wave.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders-database
spec:
  replicas: 1
  selector:
    matchLabels:
      app: orders-database
  template:
    metadata:
      labels:
        app: orders-database
    spec:
      containers:
        - name: main
          image: localhost/orders-database:v1
