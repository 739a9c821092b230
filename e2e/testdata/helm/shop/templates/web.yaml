apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {of: shop}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        revision: "{{ .Release.Revision }}"
        checksum/facts: {{ include (print .Template.BasePath "/facts.yaml") . | sha256sum }}
        checksum/session: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
    spec:
      containers:
      - name: web
        image: {{ .Values.image }}
