# Strategic patches merge lists by key and obey directives; merge patches replace lists; JSON patches are all or nothing.
deployment web "replicas: 0" "{name: main, image: 'app:1', args: [a], env: [{name: A, value: a}, {name: B, value: b}], ports: [{containerPort: 80}]}" | push
patch_pod() { k patch deploy web --type "$1" -p "{\"spec\":{\"template\":{\"spec\":$2}}}"; }
patch_pod strategic '{"containers":[{"name":"side","image":"side:1"}]}'
patch_pod strategic '{"containers":[{"name":"main","args":["b"],"env":[{"name":"A","$patch":"delete"},{"name":"C","value":"c"}],"ports":[{"containerPort":81}]}]}'
show "deploy web" "$containers, .spec.template.spec.containers[1].ports"
patch_pod strategic '{"$setElementOrder/containers":[{"name":"main"},{"name":"side"}]}'
k patch deploy web --type json -p '[{"op":"replace","path":"/spec/replicas","value":1},{"op":"test","path":"/metadata/name","value":"other"}]'
k patch deploy web --type json -p '[{"op":"add","path":"/spec/template/spec/containers/0/args/-","value":"c"}]'
show "deploy web" ".spec.replicas, $containers"
patch_pod merge '{"containers":[{"name":"only","image":"only:1"}]}'
k patch deploy web -p '{"spec":{"strategy":{"$retainKeys":["type"],"type":"Recreate"}}}'
k patch deploy web -p '{"spec":{"revisionHistoryLimit":null},"status":{"replicas":9}}'
k patch deploy web -p '{"metadata":{"resourceVersion":"1"},"spec":{"replicas":1}}'
show "deploy web" "$containers, (.spec | {replicas, strategy, revisionHistoryLimit}), .status.replicas"
