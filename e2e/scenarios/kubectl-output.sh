# Table columns, and what label, annotate and wait answer.
{ deployment web "replicas: 2" "{name: main, image: 'app:1'}" && pod solo "app: solo" && configmap m "a: b, c: d"; } | push
main="{name: main, image: 'app:1'}"
cat >rest.yaml <<YAML
$(workload StatefulSet db "replicas: 0" "matchLabels: {app: db}" "app: db" "$main")
$(workload DaemonSet agent "" "matchLabels: {app: agent}" "app: agent" "$main")
---
{apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {template: {metadata: {labels: {app: old}}, spec: {containers: [$main]}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {template: {spec: {restartPolicy: Never, containers: [$main]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, selector: {app: web}, ports: [{port: 53, protocol: UDP}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {k: v}}
YAML
k create -f rest.yaml
for kind in po deploy rs rc svc cm secret sts ds job ns; do
  echo "$kind: $(kubectl get $kind -o wide | sed -n 1p | xargs)"
done
for object in deploy/web rc/old svc/web cm/m secret/s; do
  kubectl get $object --no-headers | awk '{$NF = "AGE"; print}'
done
k label cm m tier=a
k label cm m tier=b
k annotate cm m note='two words'
k label cm m tier- team=x
show "cm m" '.metadata | [.labels, .annotations.note, .generation]'
k wait po solo --for condition=Ready --timeout=10s
k wait deploy web --for 'jsonpath={.status.readyReplicas}=3' --timeout=1s
k wait cm absent --for delete --timeout=5s
k delete -f rest.yaml
