apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: Zmlyc3QtaW5zdGFsbA== # first-install
