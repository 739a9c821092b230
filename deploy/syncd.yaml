# Apply this with one of observe.yaml and apply.yaml, which hold the rights and
# the configuration. See docs/cluster.md.
#
#   kubectl apply -f deploy/syncd.yaml -f deploy/observe.yaml
apiVersion: v1
kind: Namespace
metadata:
  name: syncd
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: syncd
  namespace: syncd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: syncd
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: syncd
subjects:
  - kind: ServiceAccount
    name: syncd
    namespace: syncd
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: syncd
  namespace: syncd
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 2Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: syncd
  namespace: syncd
spec:
  # One process holds the store's lock, so the old Pod must go first.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: syncd
  template:
    metadata:
      labels:
        app.kubernetes.io/name: syncd
    spec:
      serviceAccountName: syncd
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        # By default each mount would open the token and the store to the group again.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: syncd
          image: localhost/syncd:dev # build the Containerfile, push it, and name it here
          args: [run]
          # Commands read ./config.toml, so "kubectl exec … -- syncd status" finds the daemon.
          workingDir: /etc/syncd
          ports:
            - name: http
              containerPort: 7070
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: config, mountPath: /etc/syncd, readOnly: true}
            - {name: state, mountPath: /var/lib/syncd}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap:
            name: syncd
        - name: state
          persistentVolumeClaim:
            claimName: syncd
        - name: tmp
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: syncd
  namespace: syncd
spec:
  selector:
    app.kubernetes.io/name: syncd
  ports:
    - name: http
      port: 7070
      targetPort: http
