apiVersion: prerender.krm/v1
kind: Render
metadata:
  name: shop
  annotations:
    config.kubernetes.io/function: |
      container:
        image: localhost/prerender:0.2.0
        mounts:
        - {type: bind, src: cluster, dst: /cluster}
spec:
  namespace: shop
  fixtures: [/cluster]
