{{- $name := printf "%s-%s" .Release.Name .Chart.Name }}
{{- $old := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  labels: {of: shop}
data:
  password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $old }}
---
apiVersion: example.com/v1
kind: Shelf
metadata:
  name: {{ $name }}
  labels: {of: shop}
spec: {size: {{ .Values.size }}, region: {{ .Values.global.region }}, version: {{ .Chart.Version }}}
