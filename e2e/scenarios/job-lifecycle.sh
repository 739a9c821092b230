# Jobs: completions, parallelism, indexes, suspension, a deadline, a success policy and a time to live.
job() { echo "---"; echo "{apiVersion: batch/v1, kind: Job, metadata: {name: $1}, spec: {${2:+$2, }template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'app:1'${3:+, $3}}]}}}}"; }
status='.status | [(.conditions // [] | map([.type, .status, .reason, .message])), has("startTime"), has("completionTime"), del(.conditions, .startTime, .completionTime)]'
{
  job once
  job many "completions: 3, parallelism: 2"
  job queue "parallelism: 2"
  job indexed "completionMode: Indexed, completions: 3, parallelism: 3"
  job later "suspend: true"
  job nothing "completions: 0"
  job leader "completionMode: Indexed, completions: 3, parallelism: 1, successPolicy: {rules: [{succeededIndexes: '0-1'}]}"
} | push
k wait job once many queue indexed nothing leader --for condition=Complete --timeout=20s
for name in once many queue indexed later nothing leader; do show "job $name" "$status"; done
show po '[.items[] | [.metadata.labels["job-name"], .status.phase, .metadata.finalizers]] | group_by(.) | map([length] + .[0])'
show "po -l job-name=indexed" '[.items[] | [.metadata.generateName, .spec.hostname, .metadata.annotations, (.metadata.labels | keys), .spec.containers[0].env]] | sort'
kubectl get job once queue later --no-headers | awk '{print $1, $2, $3}'

# A Pod that has been counted may go.
k delete po -l job-name=once
show "job once" "$status"
k patch job later -p '{"spec":{"suspend":false}}'
k wait job later --for condition=Complete --timeout=20s
show "job later" "$status"

job stuck "activeDeadlineSeconds: 1" "envFrom: [{configMapRef: {name: absent}}]" >stuck.yaml
k create -f stuck.yaml
k wait job stuck --for condition=Failed --timeout=20s
show "job stuck" "$status"
show "po -l job-name=stuck" "$names"

k patch job many -p '{"spec":{"ttlSecondsAfterFinished":0}}'
show job "$names"
show "po -l job-name=many" "$names"
for spec in "backoffLimitPerIndex: 1" "successPolicy: {rules: [{succeededCount: 1}]}" "podFailurePolicy: {rules: [{action: Stop, onExitCodes: {operator: In, values: [1]}}]}"; do
  job wrong "$spec" >wrong.yaml
  k create -f wrong.yaml
done
