apiVersion: v1
kind: ConfigMap
metadata:
  name: schema
data:
  # It runs again for each revision that changes the shop, so every statement must be safe to repeat.
  schema.sql: |
    CREATE TABLE IF NOT EXISTS orders (id serial PRIMARY KEY, item text NOT NULL);
---
# A Sync hook in wave 1 runs after the database is ready, and before the web app changes.
# A PreSync hook would run before the first push had created the database.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    argocd.argoproj.io/hook: Sync
    argocd.argoproj.io/hook-delete-policy: BeforeHookCreation
    argocd.argoproj.io/sync-wave: "1"
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 300
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: psql
          image: postgres:17
          command:
            - sh
            - -ec
            - |
              until pg_isready; do sleep 1; done
              psql --single-transaction --set=ON_ERROR_STOP=1 --file=/schema/schema.sql
          envFrom:
            - secretRef:
                name: db
          env:
            - name: PGHOST
              value: db-0.db
          volumeMounts:
            - name: schema
              mountPath: /schema
      volumes:
        - name: schema
          configMap:
            name: schema
