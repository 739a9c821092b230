# The claims of a StatefulSet, under each retention policy.
statefulset() {
  workload StatefulSet "$1" "replicas: 2, persistentVolumeClaimRetentionPolicy: {$2},
    volumeClaimTemplates: [{metadata: {name: data, labels: {tier: disk}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]" \
    "matchLabels: {app: $1}" "app: $1" "{name: main, image: 'db:1', volumeMounts: [{name: data, mountPath: /data}]}"
}
claims='[.items[] | .metadata.name + "<" + (.metadata.ownerReferences[0].kind // "nobody")]'
{ statefulset kept "" && statefulset scaled "whenScaled: Delete" && statefulset deleted "whenDeleted: Delete" && statefulset spared "whenDeleted: Delete"; } >sets.yaml
k create -f sets.yaml
show pvc "$claims"
show "pvc data-kept-0" '[.metadata.labels, .spec]'
show "po kept-1" .spec.volumes
k delete po scaled-1
k patch sts spared -p '{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenDeleted":"Retain"}}}'
show pvc "$claims"
k scale sts kept scaled deleted --replicas=1
show pvc "$claims"
k delete sts --all
show pvc "$claims"
