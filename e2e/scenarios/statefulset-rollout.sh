# A StatefulSet's Pods and revisions: order, a partition, a rollback, OnDelete, parallel management and a first ordinal.
statefulset() { workload StatefulSet "$1" "serviceName: peers, $2" "matchLabels: {app: $1}" "app: $1" "{name: main, image: '$3'}"; }
status='.status | [.currentRevision == .updateRevision, del(.currentRevision, .updateRevision)]'
images='[.items[] | .metadata.name + " " + .spec.containers[0].image]'
history='[.items[] | [.revision, .data.spec.template.spec.containers[0].image, (.metadata.labels | keys)]] | sort'
statefulset db "replicas: 3" db:1 | push
show "po db-1" '[.spec.hostname, .spec.subdomain, .metadata.generateName, (.metadata.labels | .["controller-revision-hash"] |= test("^db-"))]'
show "sts db" "$status"
statefulset db "replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}" db:2 | push
k rollout status sts/db
k delete po db-0
show po "$images"
show "sts db" "$status"
statefulset db "replicas: 3, updateStrategy: {rollingUpdate: {partition: 0}}" db:2 | push
show po "$images"
show "sts db" "$status"
k rollout undo sts/db
show po "$images"
show controllerrevision "$history"
k rollout restart sts/db
k rollout status sts/db
k rollout history sts/db
k scale sts db --replicas=1
show po "$images"

statefulset manual "replicas: 2, updateStrategy: {type: OnDelete}" db:1 | push
statefulset manual "replicas: 2, updateStrategy: {type: OnDelete}" db:2 | push
k delete po manual-0
show po "$images"
show "sts manual" "$status"

# No Pod becomes available within the hour, so only parallel management gets past the first.
{
  statefulset ordered "replicas: 3, minReadySeconds: 3600" db:1
  statefulset parallel "replicas: 3, minReadySeconds: 3600, podManagementPolicy: Parallel, ordinals: {start: 5}" db:1
} | push
show po "$images"
show "sts parallel" "$status"
