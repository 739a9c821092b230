# kubectl's apply and diff start from what a push declared: dropped fields go, undeclared ones stay.
web() { deployment web "$1" "{name: main, image: 'app:1'$2}"; }
differences() {
  kubectl diff -f "$1" >differences.txt
  echo "diff $1: exit $?"
  grep '^[-+] ' differences.txt
}
fields='[.spec.replicas, .spec.progressDeadlineSeconds, .spec.revisionHistoryLimit, .metadata.labels], '$containers
web "replicas: 2, revisionHistoryLimit: 3" ", args: [a], env: [{name: A, value: a}]" >one.yaml
web "replicas: 2" ", env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]" >two.yaml
push <one.yaml
differences one.yaml
k apply -f one.yaml
k patch deploy web -p '{"metadata":{"labels":{"by":"hand"}},"spec":{"progressDeadlineSeconds":300,"replicas":1}}'
differences one.yaml | grep -v generation:
k apply -f two.yaml --dry-run=server
show "deploy web" "$fields"
k apply -f two.yaml
show "deploy web" "$fields, ($last_applied).spec"
k apply -f two.yaml
differences two.yaml
web "replicas: 2, revisionHistoryLimit: null" ", env: []" | push
show "deploy web" "$fields"
