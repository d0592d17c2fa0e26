apiVersion: v1
kind: Secret
metadata: {name: db}
stringData:
  password: made-up-just-now
  replication: new-in-this-version
---
apiVersion: v1
kind: Secret
metadata: {name: client}
stringData:
  url: postgres://app:$(ref:secret/db#password)@db/app
