---
---
# A document with only a comment.
--- # A comment after the dashes.
apiVersion: v1
kind: ConfigMap
metadata: {name: clipped, labels: {of: shop}}
data:
  text: |
    one line

---
{{- if true -}}
apiVersion: v1
kind: ConfigMap
metadata: {name: joined-to-the-dashes, labels: {of: shop}}
data:
  text: |+
    kept

{{ end -}}
---
{{- if .Release.IsUpgrade }}
apiVersion: v1
kind: ConfigMap
metadata: {name: only-after-an-upgrade, labels: {of: shop}}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: last, labels: {of: shop}}
data:
  text: |
    no final newline
{{- /* The file ends here. */ -}}
