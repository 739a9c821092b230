# Changes that are refused for what the object already is, and strategies that cannot work.
main="{name: main, image: 'app:1'}"
{ pod solo "app: solo" && configmap m "k: v" && echo "immutable: true" && deployment web "" "$main"; } | push
k set image pod solo main=nginx:1.15
k patch pod solo -p '{"spec":{"restartPolicy":"Never"}}'
k patch cm m -p '{"data":{"k":"w"}}'
k patch cm m -p '{"immutable":false}'
k label cm m still=allowed
k patch deploy web -p '{"spec":{"template":{"spec":{"restartPolicy":"Never"}}}}'
k patch deploy web -p '{"spec":{"strategy":{"type":"Recreate"}}}'
k patch deploy web -p '{"spec":{"minReadySeconds":600}}'
deployment web "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}" "$main" | push
{ configmap m "k: w" && echo "immutable: true"; } | push
show "cm m" '[.data, .immutable, .metadata.labels]'
show "deploy web" '[.metadata.generation, .spec.strategy]'
show po "$pods"
