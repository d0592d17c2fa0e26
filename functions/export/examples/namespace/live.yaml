apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, uid: 0b9c1e52, resourceVersion: "412"}
spec:
  clusterIP: 10.0.0.17
  clusterIPs: [10.0.0.17]
  ports:
  - {port: 80, protocol: TCP, targetPort: 8080}
  selector: {app: web}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kube-root-ca.crt, namespace: shop, uid: 5f2d77a0, resourceVersion: "398"}
data: {ca.crt: a certificate}
---
apiVersion: v1
kind: Secret
metadata: {name: login, namespace: shop, uid: 91aa3c04, resourceVersion: "405"}
data: {password: bm90LWEtcmVhbC1vbmU=}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: another, uid: c7e0d418, resourceVersion: "420"}
