# What `strip` also removes from objects that came from a server: what ties them to that cluster.

- {when: unauthored, path: /metadata/ownerReferences}
- {when: foreign, path: /metadata/finalizers/*, prune: 1}
- when: unauthored
  path: /metadata/finalizers/*
  values: [kubernetes.io/*, "*.kubernetes.io/*", "*.k8s.io/*", foregroundDeletion, orphan]
  prune: 1

- select: {kind: service.core}
  when: allocated
  paths: [/spec/clusterIP, /spec/ports/*/nodePort, /spec/healthCheckNodePort]
  except: [None]
- {select: {kind: service.core}, when: unauthored, path: /spec/clusterIPs, except: [[None]]}
- {select: {kind: service.core}, when: foreign, path: /spec/clusterIPs}
- {select: {kind: persistentvolumeclaim.core}, when: unauthored, path: /spec/volumeName}
- select: {kind: persistentvolumeclaim.core}
  when: added
  under: [/metadata/annotations]
  paths: [/volume*.kubernetes.io~1storage-provisioner, /volume.kubernetes.io~1storage-resizer, /volume.kubernetes.io~1selected-node]
# The claim's namespace and name stay: without them, another claim could get this volume and its data.
- {select: {kind: persistentvolume.core}, when: foreign, paths: [/spec/claimRef/apiVersion, /spec/claimRef/kind]}
- {select: {kind: persistentvolume.core}, when: exported, paths: [/spec/claimRef/uid, /spec/claimRef/resourceVersion]}

# A server refuses a Job that brings another Job's generated selector.
- select: {kind: job.batch}
  when: exported
  unless: [{path: /spec/manualSelector, is: true}]
  paths:
  - /spec/selector/matchLabels/controller-uid
  - /spec/selector/matchLabels/batch.kubernetes.io~1controller-uid
  - /spec/template/metadata/labels/controller-uid
  - /spec/template/metadata/labels/batch.kubernetes.io~1controller-uid
  prune: 2
- select: {kind: job.batch}
  when: exported
  unless: [{path: /spec/manualSelector, is: true}]
  paths: [/metadata/labels/controller-uid, /metadata/labels/batch.kubernetes.io~1controller-uid]
- select: {kind: job.batch}
  when: unauthored
  unless: [{path: /spec/manualSelector, is: true}]
  paths: [/spec/template/metadata/labels/job-name, /spec/template/metadata/labels/batch.kubernetes.io~1job-name]
  prune: 2
- select: {kind: job.batch}
  when: unauthored
  unless: [{path: /spec/manualSelector, is: true}]
  paths: [/metadata/labels/job-name, /metadata/labels/batch.kubernetes.io~1job-name]

- {select: {kind: pod.core}, when: allocated, path: /spec/nodeName}
- {select: {kind: pod.core}, when: exported, path: /spec/ephemeralContainers}
- {select: {kind: pod.core}, when: unauthored, path: "/spec/volumes/[name=kube-api-access-*]", prune: 1}
- {select: {kind: pod.core}, when: unauthored, within: container, path: "/volumeMounts/[name=kube-api-access-*]", prune: 1}
# Before 1.21, the token came from a Secret of the old cluster.
- select: {kind: pod.core}
  when: unauthored
  within: container
  if: [{path: "/volumeMounts/[mountPath=/var/run/secrets/kubernetes.io/serviceaccount]/name", is: "*-token-*"}]
  path: "/volumeMounts/[mountPath=/var/run/secrets/kubernetes.io/serviceaccount]"
  prune: 1
- select: {kind: serviceaccount.core}
  when: unauthored
  paths: ["/secrets/[name=*-token-*]", "/secrets/[name=*-dockercfg-*]", "/imagePullSecrets/[name=*-dockercfg-*]"]
  prune: 1
- select: {kind: secret.core}
  when: unauthored
  if: [{path: /type, is: kubernetes.io/service-account-token}]
  paths: [/data/token, /data/ca.crt, /data/namespace]
  prune: 1
- {select: {kind: clusterrole}, when: unauthored, if: [{path: /aggregationRule}], path: /rules}
