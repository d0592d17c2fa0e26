# Record each cluster with:
#   mkdir -p shop/recordings && prerender --context eu1 --record shop/recordings/eu1.yaml shop
apiVersion: prerender.krm/v1
kind: Render
metadata:
  name: shop
spec:
  namespace: shop
  fixtures:
  - recordings/$(ref:CLUSTER).yaml
