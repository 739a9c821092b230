# What a Pod gains unasked: pull policies, probe timings, volume modes, requests from limits, canonical quantities.
push <<YAML
apiVersion: v1
kind: Pod
metadata: {name: full}
spec:
  serviceAccountName: default
  initContainers: [{name: init, image: 'registry.example:5000/init'}]
  containers:
  - name: main
    image: app:1
    ports: [{containerPort: 80, name: http}]
    env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {memory: 0.5Gi}}
    livenessProbe: {httpGet: {port: http}}
    readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 0}
    startupProbe: {grpc: {port: 81}}
    lifecycle: {preStop: {httpGet: {port: 80}}}
  volumes:
  - {name: bare}
  - {name: config, configMap: {name: c}}
  - {name: secret, secret: {secretName: s}}
  - {name: host, hostPath: {path: /data}}
  - {name: downward, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
  - {name: projected, projected: {sources: [{serviceAccountToken: {path: token}}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: host}
spec: {hostNetwork: true, containers: [{name: main, image: 'app:1', ports: [{containerPort: 53, protocol: UDP}], resources: {limits: {cpu: 1000m, memory: 1G}}}]}
$(pod latest "" app:latest && pod digest "" "app@sha256:$(printf %064d 0)")
YAML
show "po full" '.spec | del(.containers, .initContainers, .volumes, .tolerations, .priority, .preemptionPolicy, .nodeName)'
show "po full" '.spec.containers[0] | to_entries[] | [.key, .value]'
show "po full" '.spec.initContainers[], .spec.volumes[]'
show "po host" '.spec.containers[0] | {ports, resources}'
show po '.items[] | [.metadata.name, .spec.containers[0].imagePullPolicy, .status.qosClass]'
k run once --image=app --restart=Never --port=80 --env=A=b
show "po once" '[.metadata.labels, .spec.restartPolicy, .spec.containers]'
