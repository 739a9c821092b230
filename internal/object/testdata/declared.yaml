# Objects that leave out all they can. defaulted.yaml holds them in the same order.
apiVersion: v1
kind: Pod
metadata: {name: x}
spec:
  hostNetwork: true
  automountServiceAccountToken: false
  serviceAccountName: default
  initContainers:
    - {name: init, image: "localhost:5000/i", resources: {limits: {cpu: 1}}}
  containers:
    - name: a
      image: i:latest
      ports: [{containerPort: 80}]
      env:
        - {name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      resources: {limits: {cpu: 0.25, memory: 2048Mi}, requests: {cpu: 0.0001}}
      livenessProbe: {httpGet: {port: 80}}
      readinessProbe: {grpc: {port: 80}}
      lifecycle: {preStop: {httpGet: {port: 80}}}
    - {name: b, image: "i@sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"}
  volumes:
    - {name: a}
    - {name: b, secret: {secretName: s}}
    - {name: c, configMap: {name: c}}
    - {name: d, hostPath: {path: /d}}
    - {name: e, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.name}}]}}
    - {name: f, projected: {sources: [{serviceAccountToken: {path: t}}]}}
    - name: g
      ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}
    - {name: h, rbd: {monitors: [m], image: i}}
---
apiVersion: v1
kind: Pod
metadata: {name: pooled}
spec:
  automountServiceAccountToken: false
  serviceAccountName: default
  resources: {limits: {cpu: 2, memory: 1Gi}}
  initContainers:
    - {name: sidecar, image: i, restartPolicy: Always, resources: {requests: {cpu: 100m}}}
    - {name: init, image: i, resources: {requests: {cpu: 700m}}}
  containers:
    - {name: a, image: i, resources: {limits: {cpu: 200m}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: x}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec:
      hostNetwork: true
      serviceAccount: old
      containers: [{name: c, image: i, ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: recreate}
spec:
  replicas: 0
  strategy: {type: Recreate}
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: "i:1"}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: x}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: "i:1"}]}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: x}
spec:
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: "i:1"}]}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: x}
template:
  metadata: {labels: {a: b}}
  spec: {containers: [{name: c, image: "i:1"}]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: x}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: "i:1"}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: x}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: i, volumeMounts: [{name: v, mountPath: /v}]}]}
  volumeClaimTemplates:
    - {metadata: {name: v}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rolling}
spec:
  updateStrategy: {type: RollingUpdate}
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: c, image: "i:1"}]}
---
apiVersion: batch/v1
kind: Job
metadata: {name: x}
spec:
  manualSelector: true
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {restartPolicy: Never, containers: [{name: c, image: "i:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: x}
spec:
  schedule: "@daily"
  jobTemplate:
    spec:
      template:
        metadata: {labels: {a: b}}
        spec: {restartPolicy: Never, containers: [{name: c, image: "i:1"}]}
---
apiVersion: v1
kind: Service
metadata: {name: x}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: balanced}
spec: {type: LoadBalancer, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]}
---
apiVersion: v1
kind: Service
metadata: {name: external}
spec: {type: ExternalName, externalName: example.com}
---
apiVersion: v1
kind: Secret
metadata: {name: x}
stringData: {a: b}
---
apiVersion: v1
kind: Namespace
metadata: {name: x}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: x}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: x}
spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /v}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: x}
spec: {podSelector: {}, egress: [{ports: [{port: 53}]}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: old}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}
  maxReplicas: 2
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: x}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: x}
  maxReplicas: 2
  behavior: {scaleDown: {stabilizationWindowSeconds: 5}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: x}
roleRef: {kind: Role, name: r}
subjects: [{kind: User, name: u}, {kind: ServiceAccount, name: s}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: x}
roleRef: {kind: ClusterRole, name: r}
subjects: [{kind: Group, name: g}]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: x}
provisioner: example.com/p
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: x}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: s}}
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: x}
webhooks:
  - name: hook.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: s}}
    rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
