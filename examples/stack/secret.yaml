# Choose a password before the first push: PostgreSQL takes it only when it creates the database.
# To keep it out of git, encrypt this file with SOPS.
apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  PGUSER: shop
  PGPASSWORD: change-me
  PGDATABASE: shop
