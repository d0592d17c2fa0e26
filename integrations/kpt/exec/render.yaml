apiVersion: prerender.krm/v1
kind: Render
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  namespace: shop
  # From the folder in which kpt is run.
  fixtures: [cluster/]
