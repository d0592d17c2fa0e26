# What `--drop-generated` leaves out, besides objects with a controlling owner. generated.rs explains the fields.

- {maker: the cluster, select: {kind: configmap.core, name: kube-root-ca.crt}}
- {maker: the cluster, select: {kind: secret.core}, if: [{path: /type, is: kubernetes.io/service-account-token}]}
- {maker: the cluster, select: {kind: serviceaccount.core, name: default}, untouched: true}
- maker: the cluster
  select: {kind: endpoints.core}
  if: [{path: /metadata/labels/endpoints.kubernetes.io~1managed-by, is: endpoint-controller}]
# Before 1.33, they had no label.
- maker: the cluster
  select: {kind: endpoints.core}
  if: [{path: "/metadata/managedFields/[manager=kube-controller-manager]"}]
  unless: [{path: "/metadata/managedFields/[manager=kubectl*]"}]
- {maker: the cluster, select: {kind: event.core}}
- {maker: the cluster, select: {kind: event, group: events.k8s.io}}
- {maker: the cluster, select: {group: metrics.k8s.io}}

- {maker: Helm, select: {kind: secret.core}, if: [{path: /type, is: helm.sh/release.v1}]}
- {maker: Helm, select: {kind: configmap.core, name: sh.helm.release.v1.*}}
- {maker: Istio, select: {kind: configmap.core, name: istio-ca-root-cert}}

- {maker: OpenShift, select: {kind: configmap.core, name: openshift-service-ca.crt}}
- maker: OpenShift
  select: {kind: secret.core}
  if: [{path: /type, is: kubernetes.io/dockercfg}, {path: /metadata/annotations/*service-account*}]
- maker: OpenShift
  select: {kind: secret.core}
  if: [{path: /metadata/annotations/service.*.openshift.io~1originating-service-name}]
# Elsewhere, an account of such a name is a person's.
- {maker: OpenShift, select: {kind: serviceaccount.core, name: builder}, if: [{path: /imagePullSecrets/0}], untouched: true}
- {maker: OpenShift, select: {kind: serviceaccount.core, name: deployer}, if: [{path: /imagePullSecrets/0}], untouched: true}
# A binding to which a person has added a subject stays.
- maker: OpenShift
  select: {kind: rolebinding, name: "system:image-pullers"}
  if: [{path: /subjects/0/name, is: "system:serviceaccounts:*"}]
  unless: [{path: /subjects/1}]
- maker: OpenShift
  select: {kind: rolebinding, name: "system:image-builders"}
  if: [{path: /subjects/0/name, is: builder}]
  unless: [{path: /subjects/1}]
- maker: OpenShift
  select: {kind: rolebinding, name: "system:deployers"}
  if: [{path: /subjects/0/name, is: deployer}]
  unless: [{path: /subjects/1}]
