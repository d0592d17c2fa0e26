# What `strip` removes from objects that came from a server: what platforms add to them.

# By evidence, whatever the platform.
- when: bookkeeping
  by: ["*controller*", "*operator*", manager, "ovnkube*", "multus*", "calico*", "cilium*", glbc, "csi-*", "*-provisioner"]
  path: /metadata/annotations/*
- {select: {kind: pod.core}, when: injected, paths: [/metadata/annotations/*, /metadata/labels/*]}
- select: {kind: pod.core}
  when: injected
  under: [/spec]
  paths: [/initContainers/*, /containers/*, /volumes/*, /imagePullSecrets/*]
  prune: 1
- {select: {kind: pod.core}, when: injected, within: container, paths: [/env/*, /volumeMounts/*], prune: 1}

# By name, for exports that show no owners. A volume goes along with its last mount.

# Where their controllers don't run, these would block a deletion for ever.
- when: added
  path: /metadata/finalizers/*
  values: ["*.cattle.io/*", "*.k8s.aws/*", "*.gke.io/*", gke.networking.io/*, "*.azure.com/*", "*openshift.io/*", external-attacher/*]
  prune: 1
# Certificates of the old cluster.
- when: added
  by: ["*cainjector", service-ca*]
  if: [{path: /metadata/annotations/*inject-ca*}]
  paths: [/webhooks/*/clientConfig/caBundle, /spec/caBundle, /spec/conversion/webhook/clientConfig/caBundle, /data/service-ca.crt]
  prune: 1

# OpenShift.
- when: added
  under: [/metadata/annotations]
  paths:
  - /openshift.io~1scc
  - /openshift.io~1sa.scc.*
  - /openshift.io~1requester
  - /openshift.io~1image.dockerRepositoryCheck
  - /openshift.io~1internal-registry-*
  - /security.openshift.io~1MinimallySufficientPodSecurityStandard
  - /security.openshift.io~1validated-scc-subject-type
  - /service.*.openshift.io~1serving-cert-signed-by
- {select: {kind: namespace.core}, when: added, path: /metadata/labels/olm.operatorgroup.uid~1*}
- select: {kind: route}
  when: added
  if: [{path: /metadata/annotations/openshift.io~1host.generated, is: "true"}]
  paths: [/spec/host, /metadata/annotations/openshift.io~1host.generated]
- {select: {kind: pod.core}, when: added, path: "/spec/imagePullSecrets/[name=*-dockercfg-*]", prune: 1}
# These come from the ranges of the old namespace.
- select: {kind: pod.core}
  when: injected
  if: [{path: /metadata/annotations/openshift.io~1scc}]
  paths:
  - /spec/securityContext/fsGroup
  - /spec/securityContext/seLinuxOptions
  - /spec/*ontainers/*/securityContext/runAsUser
  prune: 1
- select: {kind: pod.core}
  when: unauthored
  if: [{path: /metadata/annotations/openshift.io~1scc, is: restricted*}]
  paths:
  - /spec/securityContext/fsGroup
  - /spec/securityContext/seLinuxOptions
  - /spec/*ontainers/*/securityContext/runAsUser
  prune: 1

# OVN.
- {select: {kind: pod.core}, when: added, path: /metadata/annotations/k8s.ovn.org~1pod-networks}
- select: {kind: node.core}
  when: added
  under: [/metadata/annotations]
  paths: [/k8s.ovn.org~1node-*, /k8s.ovn.org~1host-*, /k8s.ovn.org~1l3-gateway-config, /k8s.ovn.org~1zone-name]

# Rancher.
- when: added
  under: [/metadata/annotations]
  paths:
  - /cattle.io~1status
  - /field.cattle.io~1creatorId
  - /field.cattle.io~1ingressState
  - /field.cattle.io~1publicEndpoints
  - /lifecycle.cattle.io~1create.*
  - /management.cattle.io~1no-default-sa-token
  - /objectset.rio.cattle.io~1*
- {when: added, under: [/metadata/labels], paths: [/cattle.io~1creator, /objectset.rio.cattle.io~1hash]}

# GKE. People also write the `neg` annotation, and `pre-shared-cert` in place of `ssl-cert`.
- select: {kind: ingress}
  when: added
  under: [/metadata/annotations]
  paths:
  - /ingress.kubernetes.io~1backends
  - /ingress.kubernetes.io~1*forwarding-rule
  - /ingress.kubernetes.io~1*target-proxy
  - /ingress.kubernetes.io~1*url-map
  - /ingress.kubernetes.io~1ssl-cert
  - /ingress.kubernetes.io~1static-ip
- select: {kind: service.core}
  when: added
  under: [/metadata/annotations]
  paths:
  - /networking.gke.io~1target-pool
  - /service.kubernetes.io~1backend-service
  - /service.kubernetes.io~1firewall-rule*
  - /service.kubernetes.io~1healthcheck
  - /service.kubernetes.io~1*-forwarding-rule*
- {select: {kind: service.core}, when: foreign, path: /metadata/annotations/cloud.google.com~1neg}
- {when: added, under: [/metadata/annotations], paths: [/autopilot.gke.io~1resource-adjustment, /autopilot.gke.io~1warden-version]}

# EKS.
- select: {kind: pod.core}
  when: added
  under: [/metadata/annotations]
  paths: [/kubernetes.io~1psp, /kubernetes.io~1limit-ranger, /vpc.amazonaws.com~1pod-eni, /vpc.amazonaws.com~1pod-ips]
- select: {kind: pod.core}
  when: added
  if: [{path: /metadata/labels/eks.amazonaws.com~1fargate-profile}]
  paths: [/metadata/annotations/CapacityProvisioned, /metadata/annotations/Logging]
- {select: {group: elbv2.k8s.aws}, when: added, path: /metadata/annotations/elbv2.k8s.aws~1checkpoint*}
- select: {kind: pod.core}
  when: added
  within: container
  if: [{path: "/volumeMounts/[name=aws-iam-token]"}]
  paths:
  - /volumeMounts/[name=aws-iam-token]
  - /env/[name=AWS_ROLE_ARN]
  - /env/[name=AWS_STS_REGIONAL_ENDPOINTS]
  - /env/[name=AWS_WEB_IDENTITY_TOKEN_FILE]
  prune: 1
- select: {kind: pod.core}
  when: added
  within: container
  if: [{path: "/volumeMounts/[name=eks-pod-identity-token]"}]
  paths:
  - /volumeMounts/[name=eks-pod-identity-token]
  - /env/[name=AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE]
  - /env/[name=AWS_CONTAINER_CREDENTIALS_FULL_URI]
  - /env/[name=AWS_STS_REGIONAL_ENDPOINTS]
  prune: 1

# AKS.
- {when: added, path: /metadata/labels/kubernetes.azure.com~1managedby}
- select: {kind: pod.core}
  when: added
  within: container
  if: [{path: "/volumeMounts/[name=azure-identity-token]"}]
  paths:
  - /volumeMounts/[name=azure-identity-token]
  - /env/[name=AZURE_AUTHORITY_HOST]
  - /env/[name=AZURE_CLIENT_ID]
  - /env/[name=AZURE_FEDERATED_TOKEN_FILE]
  - /env/[name=AZURE_TENANT_ID]
  prune: 1

# Istio.
- select: {kind: pod.core}
  when: added
  if: [{path: /metadata/annotations/sidecar.istio.io~1status}]
  paths:
  - /spec/*ontainers/[name=istio-proxy]
  - /spec/initContainers/[name=istio-init]
  - /spec/initContainers/[name=istio-validation]
  - /spec/volumes/[name=istio-envoy]
  - /spec/volumes/[name=istio-data]
  - /spec/volumes/[name=istio-podinfo]
  - /spec/volumes/[name=istio-token]
  - /spec/volumes/[name=istiod-ca-cert]
  prune: 1
# Where these say that a Pod has its sidecar, Istio injects none.
- select: {kind: pod.core}
  when: added
  if: [{path: "/spec/*ontainers/[name=istio-proxy]", removed: true}]
  paths:
  - /metadata/annotations/sidecar.istio.io~1status
  - /metadata/annotations/istio.io~1rev
  - /metadata/annotations/kubectl.kubernetes.io~1default-*container
  - /metadata/labels/security.istio.io~1tlsMode
  - /metadata/labels/service.istio.io~1canonical-*
  - /metadata/labels/topology.istio.io~1network
- select: {kind: pod.core}
  when: added
  if: [{path: "/spec/*ontainers/[name=istio-proxy]", removed: true}, {path: /metadata/annotations/prometheus.io~1port, is: "15020"}]
  path: /metadata/annotations/prometheus.io~1*
- {select: {kind: pod.core}, when: added, path: /metadata/annotations/ambient.istio.io~1redirection, values: [enabled]}

# Linkerd.
- select: {kind: pod.core}
  when: added
  if: [{path: /metadata/annotations/linkerd.io~1created-by, is: linkerd/proxy-injector*}]
  paths:
  - /spec/*ontainers/[name=linkerd-proxy]
  - /spec/initContainers/[name=linkerd-init]
  - /spec/initContainers/[name=linkerd-network-validator]
  - /metadata/annotations/linkerd.io~1created-by
  - /metadata/annotations/linkerd.io~1identity-mode
  - /metadata/annotations/linkerd.io~1proxy-version
  - /metadata/annotations/linkerd.io~1trust-root-sha256
  - /metadata/annotations/viz.linkerd.io~1tap-enabled
  - /metadata/labels/linkerd.io~1control-plane-ns
  - /metadata/labels/linkerd.io~1proxy-*
  - /metadata/labels/linkerd.io~1workload-ns
  prune: 1
