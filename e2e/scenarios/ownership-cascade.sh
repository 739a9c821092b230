# Orphaning leaves dependents to be adopted again; foreground and background deletion remove them; a finalizer holds an object.
deployment web "replicas: 2" "{name: main, image: 'app:1'}" >web.yaml
tree='[.items[] | .kind + "<" + (.metadata.ownerReferences[0].kind // "nobody")] | sort'
k create -f web.yaml
before=$(kubectl get po -o name)
k delete deploy web --cascade=orphan
show deploy,rs,po "$tree"
k create -f web.yaml
show deploy,rs,po "$tree"
[[ $(kubectl get po -o name) == "$before" ]] && echo "the same Pods"
k delete deploy web --cascade=foreground
show deploy,rs,po "$tree"
k create configmap owner
cat >dependent.yaml <<YAML
apiVersion: v1
kind: Secret
metadata:
  name: dependent
  finalizers: [example.com/hold]
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: $(kubectl get cm owner -o 'jsonpath={.metadata.uid}')}]
YAML
k create -f dependent.yaml
k delete cm owner --cascade=background
k wait secret dependent --for 'jsonpath={.metadata.deletionTimestamp}' --timeout=10s
show "secret dependent" '.metadata | [has("deletionTimestamp"), .finalizers]'
k patch secret dependent --type merge -p '{"metadata":{"finalizers":null}}'
show secret "$names"
