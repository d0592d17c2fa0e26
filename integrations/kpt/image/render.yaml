apiVersion: prerender.krm/v1
kind: Render
metadata:
  name: shop
  annotations:
    config.kubernetes.io/local-config: "true"
spec:
  namespace: shop
  # A pipeline can mount no files, so the objects stand here.
  fixtures:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cluster, namespace: shop}
    data:
      accountId: "004211870355"
      dbHost: shop-db.internal.example.com
      domain: eu1.example.com
      replicas: "3"
  - apiVersion: v1
    kind: Secret
    metadata: {name: login, namespace: db}
    stringData: {password: not/a@real-one}
  - apiVersion: v1
    kind: Service
    metadata: {name: gateway, namespace: edge}
    status:
      loadBalancer:
        ingress: [{ip: 203.0.113.10}]
