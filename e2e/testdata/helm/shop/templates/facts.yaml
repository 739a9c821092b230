apiVersion: v1
kind: ConfigMap
metadata:
  name: facts
  labels: {of: shop}
data:
  release: {{ .Release.Name }} in {{ .Release.Namespace }} by {{ .Release.Service }}
  revision: "{{ .Release.Revision }} install={{ .Release.IsInstall }} upgrade={{ .Release.IsUpgrade }}"
  kubernetes: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Major }} {{ .Capabilities.KubeVersion.Minor }}
  apis: |
    {{- range .Capabilities.APIVersions | sortAlpha | uniq }}
    {{ . }}
    {{- end }}
  neighbour: {{ dig "data" "address" "none" (lookup "v1" "ConfigMap" .Release.Namespace "neighbour") }}
  absent: "{{ lookup "v1" "ConfigMap" .Release.Namespace "absent" | len }}"
  namespaces: {{ range (lookup "v1" "Namespace" "" "").items }}{{ .metadata.name }} {{ end }}
  sawItself: "{{ lookup "v1" "ConfigMap" .Release.Namespace "facts" | empty | not }}"
{{- if .Capabilities.APIVersions.Has "example.com/v1/Till" }}
---
apiVersion: example.com/v1
kind: Till
metadata:
  name: front
  labels: {of: shop}
{{- end }}
{{- if .Capabilities.APIVersions.Has "example.com/v1/Robot" }}
---
apiVersion: example.com/v1
kind: Robot
metadata: {name: never}
{{- end }}
