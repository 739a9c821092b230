# A Deployment adopts a matching ReplicaSet, keeps it if the templates agree, and releases one that stops matching.
owners='[.items[] | [(if .metadata.name == "early" then "early" else "generated" end), .metadata.labels.app, .spec.replicas,
  .metadata.annotations["deployment.kubernetes.io/revision"], (.metadata.ownerReferences // [] | map(del(.uid)))]] | sort | .[]'
replicaset early 1 "matchLabels: {app: web}" "app: web" app:1 | sed 's/{name: early}/{name: early, labels: {app: web}}/' >early.yaml
web() { deployment web "replicas: 2" "{name: main, image: '$1'}"; }
k create -f early.yaml
web app:1 | push
show rs "$owners"
k label rs early app=loose --overwrite
show rs "$owners"
show po "$pods"
web app:2 | push
show po "$pods"
k label rs early app=web --overwrite
show rs '[.items[] | [.spec.template.spec.containers[0].image, .spec.replicas, .metadata.ownerReferences[0].name]] | sort'
show po "$pods"
k scale rs early --replicas=3
show po "$pods"
k delete deploy web
show rs,po "$names"
