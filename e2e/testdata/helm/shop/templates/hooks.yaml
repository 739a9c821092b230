{{- range list "pre-install" "post-install" "pre-upgrade" "post-upgrade" "test" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ . }}
  labels: {of: shop}
  annotations: {helm.sh/hook: {{ . }}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: hook
        image: {{ $.Values.image }}
        args: ["{{ $.Release.Revision }}"]
{{- end }}
