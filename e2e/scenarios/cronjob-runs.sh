# A CronJob's Jobs, its history limit, a run by hand, and schedules and time zones that are refused.
cronjob() {
  echo "{apiVersion: batch/v1, kind: CronJob, metadata: {name: $1}, spec: {$2, jobTemplate: {metadata: {labels: {team: a}, annotations: {note: b}},
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: 'app:1'}]}}}}}}" >cronjob.yaml
  k create -f cronjob.yaml
}
cronjob words "schedule: 'every night'"
cronjob seconds "schedule: '0 0 3 * * *'"
cronjob zoned "schedule: 'TZ=UTC 0 3 * * *'"
cronjob nowhere "schedule: '@daily', timeZone: Mars/Olympus"
cronjob local "schedule: '@daily', timeZone: Local"
cronjob never "schedule: '0 0 30 2 *', timeZone: Asia/Kolkata"
cronjob paused "schedule: '@every 1s', suspend: true"

cronjob often "schedule: '@every 2s', successfulJobsHistoryLimit: 1"
k wait cronjob often --for 'jsonpath={.status.lastScheduleTime}' --timeout=20s
k patch cronjob often -p '{"spec":{"suspend":true}}'
show cronjob '[.items[] | [.metadata.name, (.status | keys)]]'
show job '[.items[] | [(.metadata.name | test("^often-[0-9]+$")), .metadata.labels, (.metadata.annotations | keys), .metadata.ownerReferences[0].kind, .status.succeeded]]'
k create job by-hand --from cronjob/often
show job '[.items[] | [.metadata.name, .status.succeeded]]'
k delete cronjob often
show job,po "$names"
