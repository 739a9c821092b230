# A Service gains and loses fields as its type changes, and keeps its address and node port meanwhile.
service() { printf 'apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: web}, %s}\n' "$1"; }
spec='.spec | del(.selector, .clusterIPs) | (.clusterIP | select(. and . != "None")) = "set" | (.ports[]?.nodePort | select(.)) = "set"'
allocated() { kubectl get svc web -o 'jsonpath={.spec.clusterIP} {.spec.ports[0].nodePort}'; }
service "ports: [{port: 80}]" | push
show "svc web" "$spec"
service "type: NodePort, sessionAffinity: ClientIP, ports: [{port: 80, targetPort: http}]" | push
show "svc web" "$spec"
before=$(allocated)
service "type: LoadBalancer, ports: [{port: 80}]" | push
show "svc web" "$spec"
service "type: NodePort, ports: [{port: 80}]" >web.yaml
k replace -f web.yaml
[[ $(allocated) == "$before" ]] && echo "address and node port kept"
k patch svc web -p '{"spec":{"type":"ClusterIP"}}'
show "svc web" "$spec"
k patch svc web -p '{"spec":{"clusterIP":"None"}}'
service "type: ExternalName, externalName: db.example" | push
show "svc web" "$spec"
k create service clusterip headless --clusterip=None
show "svc headless" "$spec"
