# A DaemonSet on one node: its Pod, a rolling update with and without a surge, a rollback and OnDelete.
agent() { workload DaemonSet agent "$1" "matchLabels: {app: agent}" "app: agent" "{name: main, image: '$2'}"; }
agent "" agent:1 | push
show po "$pods"
show "ds agent" .status
agent "" agent:2 | push
k rollout status ds/agent
show po "$pods"
k rollout undo ds/agent
show po "$pods"
k rollout restart ds/agent
k rollout history ds/agent
agent "updateStrategy: {type: OnDelete}" agent:3 | push
show po "$pods"
show "ds agent" .status
k delete po --all
show po "$pods"
# The new Pod doesn't become available within the hour, so the old one stays.
agent "minReadySeconds: 3600, updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}" agent:4 | push
show po "$pods"
show "ds agent" .status
