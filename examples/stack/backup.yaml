# In the last wave: a cluster may bind a claim only when a Pod first uses it, and a later wave would wait for that.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: backups
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup
  annotations:
    argocd.argoproj.io/sync-wave: "2"
spec:
  schedule: "0 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: pg-dump
              image: postgres:17
              command:
                - sh
                - -ec
                - |
                  until pg_isready; do sleep 1; done
                  dump=/backups/shop-$(date +%Y%m%d-%H%M%S).dump
                  pg_dump --format=custom --file=/backups/partial
                  mv /backups/partial "$dump"
                  find /backups -name 'shop-*.dump' -mtime +14 -exec rm {} +
                  echo "Wrote $dump"
              envFrom:
                - secretRef:
                    name: db
              env:
                - name: PGHOST
                  value: db-0.db
              volumeMounts:
                - name: backups
                  mountPath: /backups
          volumes:
            - name: backups
              persistentVolumeClaim:
                claimName: backups
