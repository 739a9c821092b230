apiVersion: v1
kind: Secret
metadata:
  name: session
  labels: {of: shop}
stringData:
  password: {{ randAlphaNum 20 }}
