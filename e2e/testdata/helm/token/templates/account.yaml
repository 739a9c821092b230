# Of a kind that syncd doesn't watch until something declares it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: token
  annotations:
    hash: "{{ randAlphaNum 20 | sha256sum }}"
