# Change causes follow their revisions through undo; a paused Deployment neither rolls nor rolls back.
web() { deployment web "replicas: 1" "{name: main, image: '$1'}" | sed "s|{name: web}|{name: web, annotations: {kubernetes.io/change-cause: $2}}|"; }
web app:1 first | push
web app:2 second | push
web app:3 third | push
k rollout undo deploy web --to-revision=1
k rollout history deploy web
k rollout undo deploy web --to-revision=1
show "deploy web" '.metadata.annotations | [.["deployment.kubernetes.io/revision"], .["kubernetes.io/change-cause"]]'
show rs '[.items[].metadata.annotations | with_entries(.key |= sub(".*/"; ""))] | sort_by(.revision) | .[]'
k rollout pause deploy web
k set image deploy web main=app:4
k rollout undo deploy web
show rs "$revisions"
show "deploy web" '[.status.updatedReplicas, ([.status.conditions[] | [.type, .status, .reason]] | sort)]'
k rollout resume deploy web
show rs "$revisions"
