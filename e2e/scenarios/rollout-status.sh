# Generations, counts and conditions through metadata changes, a scale to zero, no history, and a rollout that cannot finish.
web() { deployment web "revisionHistoryLimit: 0, $1" "{name: main, image: '$2'}"; }
status='[.metadata.generation, (.status | del(.conditions), ([.conditions[] | [.type, .status, .reason]] | sort))]'
web "replicas: 2" app:1 | push
show "deploy web" "$status"
show rs '.items[] | [.metadata.generation, .status]'
k label deploy web team=a
show "deploy web" "$status"
k annotate deploy web note=a
show "deploy web" "$status"
k scale deploy web --current-replicas=5 --replicas=0
k scale deploy web --current-replicas=2 --replicas=0
show "deploy web" "$status"
show rs '.items[] | [.metadata.generation, .status]'
web "replicas: 0" app:2 | push
show rs "$revisions"
web "replicas: 4" app:2 | push
k wait deploy web --for condition=Available --timeout=10s
# No new Pod becomes available within the hour, so the rollout stops at its surge and unavailability bounds.
web "replicas: 4, minReadySeconds: 3600, progressDeadlineSeconds: 7200" app:3 | push
show rs "$revisions"
show "deploy web" "$status"
