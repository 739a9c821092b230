# The defaults of Deployment, ReplicationController, StatefulSet, DaemonSet, Job, CronJob and Secret.
deployment web "strategy: {rollingUpdate: {maxSurge: 1}}" "{name: main, image: app, resources: {limits: {cpu: 0.1}}}" | push
show "deploy web" '.spec | del(.template), .template'
main="{name: main, image: 'app:1'}"
once="template: {spec: {restartPolicy: Never, containers: [$main]}}"
cat >all.yaml <<YAML
$(workload StatefulSet db "serviceName: db, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]" "matchLabels: {app: db}" "app: db" "$main")
$(workload DaemonSet agent "" "matchLabels: {app: agent}" "app: agent" "$main")
---
{apiVersion: v1, kind: ReplicationController, metadata: {name: old}, spec: {template: {metadata: {labels: {app: old}}, spec: {containers: [$main]}}}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: once}, spec: {$once}}
---
{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly}, spec: {schedule: '0 3 * * *', jobTemplate: {spec: {$once}}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {both: b2xk, kept: b2xk}, stringData: {both: new, added: new}}
YAML
k create -f all.yaml
show "sts db" '.spec | del(.template, .volumeClaimTemplates), .volumeClaimTemplates[].spec'
show "ds agent" '.spec | del(.template)'
show "rc old" '[.metadata.labels, .spec.selector, .spec.replicas]'
show "job once" '.spec | del(.template, .selector), (.selector.matchLabels, .template.metadata.labels | keys)'
show "cronjob nightly" '.spec | del(.jobTemplate), (.jobTemplate.spec | keys)'
show "secret s" '[.type, .data, .stringData]'
k delete -f all.yaml
