apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  url: https://shop.$(ref:configmap/cluster#domain)
