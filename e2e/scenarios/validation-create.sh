# Objects at the edge of validity: each is created or refused as Kubernetes does it.
try() { printf '%s\n' --- "$2" >"$1.yaml" && k create -f "$1.yaml"; }
try_pod() { try "$1" "{apiVersion: v1, kind: Pod, metadata: {name: $1}, spec: {$2}}"; }
try_service() { try "$1" "{apiVersion: v1, kind: Service, metadata: {name: $1}, spec: {$2}}"; }
main="name: main, image: 'app:1'"
try_pod same-names "initContainers: [{$main}], containers: [{$main}]"
try_pod absent-volume "containers: [{$main, volumeMounts: [{name: data, mountPath: /data}]}]"
try_pod over-limit "containers: [{$main, resources: {requests: {cpu: 2}, limits: {cpu: 1500m}}}]"
try_pod empty-probe "containers: [{$main, livenessProbe: {periodSeconds: 5}}]"
try_pod long-port-name "containers: [{$main, ports: [{containerPort: 80, name: sixteen-letters1}]}]"
try_pod odd.but.valid "containers: [{$main, env: [{name: 1 a, value: a}, {name: 1 a, value: b}]}]"
try_service unnamed-ports "ports: [{port: 80}, {port: 443}]"
try_service low-node-port "type: NodePort, ports: [{port: 80, nodePort: 80}]"
try_service dotted.name "ports: [{port: 80}]"
try keyless-tls "{apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, stringData: {tls.crt: x}}"
try slashed-key "$(configmap m "a/b: v" | tail -n +2)"
try restarting-job "{apiVersion: batch/v1, kind: Job, metadata: {name: j}, spec: {template: {spec: {containers: [{$main}]}}}}"
show po,secret,job "$names"
